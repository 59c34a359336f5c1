package compare

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
	"github.com/warpcc/warpcc/linkwrap/container"
)

func TestNames(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"/tmp/tmpxft_00001ec0_00000000-6_i.cudafe1.cpp", "/proc/self/fd/100/tmpxft_00000000_00000000-11_i.compute_80.cudafe1.cpp", true},
		{"tmpxft_00001ec0_00000000-6_my é.sm_90a.cubin", "tmpxft_00000000_00000000-2_my é.cubin", true},
		{"_GLOBAL__sub_I_tmpxft_00001ec0_00000000_6_i.cudafe1.cpp", "_GLOBAL__sub_I_tmpxft_00000000_00000000_12_i.cudafe1.cpp", true},
		{"tmpxft_00001ec0_00000000-6_i.ptx", "tmpxft_00001ec0_00000000-6_j.ptx", false},
		{"__fatbinwrap_6a8320c1_4_i_cu_e1e91950_7902", "__fatbinwrap_6a8320c1_4_i_cu_a03f514e_1", true},
		{"__fatbinwrap_6a8320c1_4_i_cu_e1e91950_7902", "__fatbinwrap_7a8320c1_4_i_cu_e1e91950_7902", false},
		{"__fatbinwrap_6a8320c1_4_i_cu_e1e91950", "__fatbinwrap_6a8320c1_4_i_cu_a03f514e", false},
		{"_Z66__device_stub__ZN41_GLOBAL__N__6a8320c1_4_i_cu_e1e91950_79022akEPiPi", "_Z67__device_stub__ZN42_GLOBAL__N__6a8320c1_4_i_cu_a03f514e_123452akEPiPi", true},
		{"_ZN41_GLOBAL__N__6a8320c1_4_i_cu_e1e91950_79022akE", "_ZN41_GLOBAL__N__6a8320c1_4_i_cu_e1e91950_79023akE", false},
		{"_ZN3ns241_GLOBAL__N__6a8320c1_4_i_cu_e1e91950_79022akE", "_ZN3ns341_GLOBAL__N__6a8320c1_4_i_cu_e1e91950_79022akE", false},
	} {
		a, b := stableName(c.a), stableName(c.b)
		assert.Equal(t, c.same, a == b, "%s became %s\n%s became %s", c.a, a, c.b, b)
	}
}

func TestDiagnostics(t *testing.T) {
	for _, c := range []struct{ got, want, difference string }{
		{"ptxas /proc/self/fd/100/tmpxft_00000000_00000000-3_a.compute_80.ptx, line 9; error", "ptxas /var/t/tmpxft_000012ab_00000000-6_a.ptx, line 9; error", ""},
		{"ptxas /proc/self/fd/100/a-sm_80.s, line 9", "ptxas /tmp/a-sm_80-1f2e3d.s, line 9", ""},
		{"ptxas /proc/self/fd/100/1_a-sm_80.s, line 9", "ptxas /tmp/a-1f2e3d/a-sm_80.s, line 9", ""},
		{"/proc/self/fd/100/private/ccgfTJLG.s: Assembler messages:", "/tmp/cc0USxFf.s: Assembler messages:", ""},
		{"ccompile.s:1: Warning", "cconvert.s:1: Warning", "line 1"},
		{"ptxas info    : Compile time = 1.5 ms\n", "ptxas info    : Compile time = 22.125 ms\n", ""},
		{"x\na.cu(3): warning\n", "x\na.cu(4): warning\n", `line 2: got "a.cu(3): warning\n", want "a.cu(4): warning\n"`},
		{"/a/a.cu(3)", "/b/a.cu(3)", "line 1"},
		{"", "warning\n", `got nothing, want "warning\n"`},
	} {
		if err := Diagnostics([]byte(c.got), []byte(c.want)); c.difference == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c.difference)
		}
	}
}

func TestTextIsExact(t *testing.T) {
	assert.ErrorContains(t, contents([]byte("a.o: a.cu \\\n b.h\n"), []byte("a.o: a.cu \\\n  b.h\n")), "line 2")
	assert.Error(t, contents([]byte("a.o: a.cu"), []byte("a.o: a.cu\n")))
	assert.Error(t, contents([]byte("a-123abc.o: a.cu\n"), []byte("a-456def.o: a.cu\n")))
}

func TestMissingFile(t *testing.T) {
	assert.ErrorIs(t, Files(filepath.Join(t.TempDir(), "absent.o"), "compare.go"), os.ErrNotExist)
}

// Every byte of what is loaded, device code included, must count.
func TestEveryCodeByteCounts(t *testing.T) {
	toolbox.SkipIfShort(t)
	data, err := os.ReadFile(newProject(t, external).build(t, nvcc("12.8"), "-c"))
	require.NoError(t, err)
	o, err := readObject(data)
	require.NoError(t, err)
	fatbin := o.Section(".nv_fatbin")
	start := fatbin.Offset + uint64(bytes.Index(data[fatbin.Offset:], []byte(elfMagic)))
	cubin, err := readObject(data[start:])
	require.NoError(t, err)

	for offset, size := range map[uint64]uint64{
		o.Section(".text").Offset:                    o.Section(".text").Size,
		start + cubin.Section(".text._Z1kPi").Offset: cubin.Section(".text._Z1kPi").Size,
	} {
		for at := offset; at < offset+size; at += 7 {
			changed := bytes.Clone(data)
			changed[at] ^= 1
			require.ErrorContains(t, contents(changed, data), "section .text", "byte %#x", at)
		}
	}
}

func FuzzOutline(f *testing.F) {
	toolbox.SkipIfShort(f)
	for _, seed := range []string{
		elfMagic, container.FatbinMagic + "\x01\x00\x10\x00\x00\x00\x00\x00\x00\x00\x00\x00", container.BundleMagic + "\x00\x00\x00\x00\x00\x00\x00\x00",
		container.OffloadMagic + "\x01\x00\x00\x00", container.ArchiveMagic + "a.o/            0           0     0     644     2         `\nhi",
		".version 8.7\n.target sm_80\n.section\t.debug_info\n.b8 95,90\n.b32 7\n",
		"_ZN41_GLOBAL__N__6a8320c1_4_i_cu_e1e91950_79022akE /tmp/tmpxft_00001ec0_00000000-6_i.ptx",
	} {
		f.Add([]byte(seed))
	}
	object, err := os.ReadFile(newProject(f, internal).build(f, nvcc("12.8"), "-dc", "-g", "-G"))
	require.NoError(f, err)
	f.Add(object)
	f.Fuzz(func(t *testing.T, data []byte) {
		first, second := outline(data), outline(data)
		require.Len(t, second, len(first))
		for i := range first {
			require.Equal(t, first[i].data, second[i].data, first[i].where)
		}
		require.NoError(t, Diagnostics(data, data))
	})
}

func TestToolNotesOverlookTheNumberOfATemporaryFile(t *testing.T) {
	list := func(output string) string {
		note := append([]byte{0, 0, 0, 0, byte(24 + len(output)), 0, 0, 0}, make([]byte, 4+24)...)
		return string(listToolNotes(append(note, output...)))
	}
	assert.Equal(t, list("a-sm_80-1f2e3d.s -o a-sm_80-4c5b6a.o"), list("1_a-sm_80.s -o 1_a-sm_80.o"))
	assert.NotEqual(t, list("b-sm_80-1f2e3d.o"), list("1_a-sm_80.o"))
}
