package nvcc

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// A mutation is a source in which «old¦new» marks what changes, and flags likewise.
type mutation struct{ name, flags, source string }

const kernel = "__global__ void k(int* p, float* q) "

var deviceMutations = []mutation{
	{"unreachable in a branch", "", kernel + "{ if (*p > 3) { «¦__builtin_unreachable();» } p[1] = *p > 3; }"},
	{"cluster dims", "", "__global__ void __cluster_dims__(«2¦4», 1, 1) k() {}"},
	{"grid constant", "", "struct S { int a[8]; }; __device__ __noinline__ int f(const S* s) { return s->a[s->a[0]]; } __global__ void k(const «¦__grid_constant__» S s, int* p) { *p = f(&s); }"},
	{"maxnreg", "", "__global__ void __maxnreg__(«32¦64») k() {}"},
	{"nv_abi", "-dc", "__device__ int f(int);\n" + kernel + "{\n#pragma nv_abi preserve_n_data(«8¦16»)\n*p = f(*p); }"},
	{"fmad", "-fmad=«true¦false»", kernel + "{ *q = q[1] * q[2] + q[3]; }"},
	{"ftz", "-ftz=«true¦false»", kernel + "{ *q = q[1] + q[2]; }"},
	{"precise division", "-prec-div=«true¦false»", kernel + "{ *q = q[1] / q[2]; }"},
	{"precise root", "-prec-sqrt=«true¦false»", kernel + "{ *q = sqrtf(q[1]); }"},
	{"fast math", "«-w¦--use_fast_math»", kernel + "{ *q = sinf(q[1]); }"},
	{"restrict option", "«-w¦--restrict»", kernel + "{ p[0] = q[0]; p[1] = q[0]; }"},
	{"cicc option", "-Xcicc «-O3¦-O1»", kernel + "{ for (int i = 0; i < *p; i++) q[i] *= 2; }"},
	{"launch bounds", "", "__global__ void __launch_bounds__(«128¦256») k() {}"},
	{"blocks per processor", "", "__global__ void __launch_bounds__(128, «1¦2») k() {}"},
	{"blocks per cluster", "", "__global__ void __launch_bounds__(128, 1, «2¦4») k() {}"},
	{"launch bounds by a constant", "", "constexpr int n() { return «64¦96»; } constexpr int N = n(); __global__ void __launch_bounds__(N) k() {}"},
	{"noinline", "", "__device__ «¦__noinline__» int f(int x) { return x * x; } " + kernel + "{ *p = f(*p); }"},
	{"forceinline", "-G", "__device__ «inline¦__forceinline__» int f(int x) { return x * x; } " + kernel + "{ *p = f(*p); }"},
	{"restrict", "", "__global__ void k(int* «¦__restrict__» a, const int* «¦__restrict__» b) { a[0] = b[0]; a[1] = b[0]; }"},
	{"volatile", "", kernel + "{ «¦volatile» int* v = p; *v = 1; *v = 2; }"},
	{"alignment", "", "struct __align__(«4¦16») S { int a, b, c, d; }; __global__ void k(S* s) { s[0] = s[1]; }"},
	{"packing", "", "#pragma pack(«1¦4»)\nstruct S { char c; int i; }; __global__ void k(S* s) { s->i = 1; }"},
	{"pure", "-dc", "__device__ «¦__attribute__((const))» int f(int); " + kernel + "{ *p = f(1) + f(1); }"},
	{"noreturn", "-dc", "__device__ «¦__attribute__((noreturn))» void f(); " + kernel + "{ f(); *p = 1; }"},
	{"weak", "-dc", "__device__ «¦__attribute__((weak))» int f() { return 1; }"},
	{"used", "", "static __device__ «¦__attribute__((used))» int f() { return 1; } " + kernel + "{}"},
	{"linkage", "-dc", "«¦static» __device__ int v; " + kernel + "{ *p = v++; }"},
	{"C linkage", "", `int first; «¦extern "C"» ` + kernel + "{}"},
	{"managed", "", "__device__ «¦__managed__» int v; " + kernel + "{ *p = v; }"},
	{"memory space", "", "«__device__¦__constant__» int v[4]; " + kernel + "{ *p = v[*p]; }"},
	{"shared size", "", kernel + "{ __shared__ int s[«32¦64»]; s[*p] = 1; __syncthreads(); *p = s[1]; }"},
	{"dynamic shared alignment", "", kernel + "{ extern __shared__ __align__(«16¦128») int s[]; *p = s[1]; }"},
	{"unroll count", "", kernel + "{\n#pragma unroll «1¦8»\nfor (int i = 0; i < *p; i++) q[i] *= 2; }"},
	{"unroll by a constant", "", "constexpr int U = «1¦2»;\n" + kernel + "{\n#pragma unroll U\nfor (int i = 0; i < *p; i++) q[i] *= 2; }"},
	{"unroll added", "", kernel + "{\n«¦#pragma unroll 1»\nfor (int i = 0; i < 8; i++) q[i] *= 2; }"},
	{"assume", "", kernel + "{ int x = *p; __builtin_assume(x > «-9¦0»); *p = x > 0; }"},
	{"assume aligned", "", kernel + "{ int* a = (int*)__builtin_assume_aligned(p, «4¦16»); a[0] = a[4]; a[1] = a[5]; a[2] = a[6]; a[3] = a[7]; }"},
	{"expect", "", kernel + "{ if (__builtin_expect(*p, «0¦1»)) q[0] = sinf(q[1]); else q[2] = cosf(q[3]); }"},
	{"trap", "", kernel + "{ if (*p) «__trap¦__brkpt»(); }"},
	{"address space test", "", kernel + "{ *p = «__isGlobal¦__isShared»(*(void**)q); }"},
	{"line builtin", "", "__device__ int line(int n = __builtin_LINE()) { return n; }\n«¦\n»" + kernel + "{ *p = line(); }"},
	{"line macro", "", "«¦\n»" + kernel + "{ *p = __LINE__; }"},
	{"assert", "", "#include <cassert>\n«¦\n»" + kernel + "{ assert(*p); }"},
	{"function name", "", "int first; __device__ const char* «f¦g»() { return __func__; } __global__ void k(const char** s) { *s = «f¦g»(); }"},
	{"cached load", "", kernel + "{ *p = «__ldg¦__ldcs»(p + 1); }"},
	{"atomic scope", "", kernel + "{ «atomicAdd¦atomicAdd_system»(p, 1); }"},
	{"fence", "", kernel + "{ *p = 1; «__threadfence¦__threadfence_block»(); }"},
	{"shuffle mask", "", kernel + "{ *p = __shfl_sync(«0xffff¦0xff», *p, 0); }"},
	{"rounding", "", kernel + "{ *q = «__fadd_rn¦__fadd_rz»(q[1], q[2]); }"},
	{"library call", "", kernel + "{ *q = «expf¦logf»(q[1]); }"},
	{"assembly text", "", kernel + `{ asm("«add¦sub».s32 %0, %0, 1;" : "+r"(*p)); }`},
	{"assembly volatile", "", kernel + `{ int x; asm «¦volatile»("mov.u32 %0, %%laneid;" : "=r"(x)); }`},
	{"assembly clobber", "", kernel + `{ *p = 1; asm volatile("" ::: «¦"memory"»); *p += 2; }`},
	{"assembly at file scope", "", "#ifdef __CUDA_ARCH__\n__device__ void f() { asm volatile(\"// «one¦two»\"); }\n#endif\n" + kernel + "{\n#ifdef __CUDA_ARCH__\nf();\n#endif\n}"},
	{"integer constant", "", kernel + "{ *p = «1¦2»; }"},
	{"last bit of a float", "", kernel + "{ *q = «1.0000001f¦1.0000002f»; }"},
	{"sign of zero", "", kernel + "{ *q = «0.0f¦-0.0f»; }"},
	{"payload of a NaN", "", kernel + `{ *q = __int_as_float(«0x7fc00001¦0x7fc00002»); }`},
	{"format string", "", "#include <cstdio>\n" + kernel + `{ printf("«a¦b» %d", *p); }`},
	{"initializer", "", "__device__ int v[3] = {1, «2¦5», 3};"},
	{"constant initializer by a host function", "", "constexpr int f(int x) { return x «+¦*» 7; } __constant__ int v = f(3);"},
	{"address initializer", "", "__device__ int a, b; __device__ int* v = &«a¦b»;"},
	{"static local", "", kernel + "{ static int n = «1¦2»; *p = n++; }"},
	{"host constant", "", "const int n = «1¦2»; " + kernel + "{ *p = n; }"},
	{"enumerator", "", "enum E { a, «¦x,» b }; " + kernel + "{ *p = b; }"},
	{"size of a host type", "", "struct H { long a[«1¦2»]; }; " + kernel + "{ *p = sizeof(H); }"},
	{"member order", "", "struct S { int «a, b¦b, a»; }; __global__ void k(S* s) { s->a = 1; }"},
	{"bit field", "", "struct S { int a : «3¦4»; }; __global__ void k(S* s) { s->a = 1; }"},
	{"signedness", "", "typedef «int¦unsigned» T; " + kernel + "{ *p = T(*p) >> 1; }"},
	{"default argument", "", "__device__ int f(int x = «1¦2») { return x; } " + kernel + "{ *p = f(); }"},
	{"overload", "", "int first; __device__ int f(long) { return 1; } «¦__device__ int f(int) { return 2; }» " + kernel + "{ *p = f(0); }"},
	{"virtual function", "", "struct A { __device__ virtual int f() { return «1¦2»; } }; __global__ void k(A** a) { *a = new A; }"},
	{"host device function", "", "__host__ __device__ int f() { return «1¦2»; } " + kernel + "{ *p = f(); }"},
	{"instance from host code", "", "template <int N> __global__ void t(int* p) { *p = N; } void host() { t<«1¦2»><<<1, 1>>>(0); }"},
	{"one more instance", "", "template <class T> __global__ void t(T* p) { ++*p; } void host() { t<int><<<1, 1>>>(0); «¦t<float><<<1, 1>>>(0);» }"},
	{"order of instances", "", "template <int N> __global__ void t(int* p) { *p = N; } void host() { t<«1¦2»><<<1, 1>>>(0); t<«2¦1»><<<1, 1>>>(0); }"},
	{"address of an instance", "", "template <int N> __global__ void t() {} void* host() { return (void*)t<«1¦2»>; }"},
	{"variable template from host code", "", "template <int N> __device__ int v = N; void* host() { void* p; cudaGetSymbolAddress(&p, v<«1¦2»>); return p; }"},
	{"specialization", "", "int first; template <int N> __device__ int f() { return N; } «¦template <> __device__ int f<1>() { return 9; }» " + kernel + "{ *p = f<1>(); }"},
	{"host use of a static variable", "-dc", "static __device__ int v = 1; void* host() { void* p = 0; «¦cudaGetSymbolAddress(&p, v);» return p; }"},
	{"lambda", "", kernel + "{ *p = [=](int x) { return x «+¦-» *p; }(3); }"},
	{"extended lambda", "--extended-lambda", "template <class F> __global__ void t(F f) { f(); } void host(int* p) { t<<<1, 1>>>([=] __device__() { *p = «1¦2»; }); }"},
	{"capture of an extended lambda", "--extended-lambda", "template <class F> __global__ void t(F f) { f(); } void host(int* p, «int¦short» n) { t<<<1, 1>>>([=] __device__() { *p = n; }); }"},
	{"number of an extended lambda", "--extended-lambda", "template <class F> __global__ void t(F f) { f(); } void host(int* p) { «¦auto g = [] __device__() {};» t<<<1, 1>>>([=] __device__() { *p = 1; }); }"},
	{"relaxed constexpr", "--expt-relaxed-constexpr", "constexpr int f(int x) { return x «+¦*» 3; } " + kernel + "{ *p = f(*p); }"},
	{"unused function with rdc", "-dc", "__device__ int f() { return «1¦2»; }"},
	{"rdc itself", "-rdc=«false¦true»", "__device__ int f() { return 1; }"},
	{"child launch", "-dc", "__global__ void c() {} " + kernel + "{ c<<<«1¦2», 1>>>(); }"},
	{"line with lineinfo", "-lineinfo", kernel + "{«¦\n» *p = 1; }"},
	{"column with lineinfo", "-lineinfo", kernel + "{ «¦int x = 0; (void)x;» *p = 1; }"},
	{"file with lineinfo", "-lineinfo", "#line 1 \"«a¦b».h\"\n" + kernel + "{ *p = 1; }"},
	{"line of an inlined function", "-lineinfo", "«¦\n»__device__ int f(int x) { return x * x; }\n#line 9\n" + kernel + "{ *p = f(*p); }"},
	{"local name with -G", "-G", kernel + "{ int «a¦b» = 1; *p = «a¦b»; }"},
	{"type name with -G", "-G", "typedef int «A¦B»; " + kernel + "{ «A¦B» x = 1; *p = x; }"},
	{"line of a type with -G", "-G", "«¦\n»struct S { int a; };\n#line 9\n__global__ void k(S* s) { s->a = 1; }"},
	{"unused member with -G", "-G", "struct S { int a; int «b¦c»; }; __global__ void k(S* s) { s->a = 1; }"},
	{"unreachable with -G and -dopt", "-G -dopt on", kernel + "{ if (*p > 3) { «¦__builtin_unreachable();» } p[1] = *p > 3; }"},
	{"constant with -G", "-G", kernel + "{ *p = «1¦2»; }"},
}

var hostMutations = []mutation{
	{"host constant", "", kernel + "{ *p = 1; }\nint host() { return «1¦2»; }"},
	{"host line after the kernel", "-lineinfo", kernel + "{ *p = 1; }\nint host() { «¦int x = 1;\n» return 1; }"},
	{"host line in a header", "", "int host() { «¦int x = 1;\n» return 1; }\n#line 9\n" + kernel + "{ int a = *p;\nint b = a * a; *p = b; }"},
	{"launch shape", "-dc", kernel + "{ *p = 1; }\nvoid host() { k<<<«1¦2», 1>>>(0, 0); }"},
}

// sample returns all mutations in the long tests, and else the known traps and a few more.
func sample(all []mutation, version string) []mutation {
	if toolbox.Long() {
		return all
	}
	const traps = 6
	rest := slices.Clone(all[traps:])
	seed := os.Getenv("WARPCC_TEST_SEED")
	rand.New(rand.NewChaCha8(cache.Sum([]byte(seed+version)))).Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	return slices.Concat(all[:traps], rest[:6])
}

// TestFingerprintFollowsTheOutput is what earns a toolkit its fingerprint in versions.
func TestFingerprintFollowsTheOutput(t *testing.T) {
	toolbox.SkipIfShort(t)
	dir, err := scratch.Open(os.TempDir())
	require.NoError(t, err)
	defer dir.Close()
	forToolkits(t, func(a abilities) bool { return a.fingerprint }, func(t *testing.T, version, nvcc string) {
		both := func(t *testing.T, m mutation) (before, after compiled) {
			return compileDevice(t, nvcc, toolbox.Side(m.flags, 0), toolbox.Side(m.source, 0)), compileDevice(t, nvcc, toolbox.Side(m.flags, 1), toolbox.Side(m.source, 1))
		}
		tried, effective := 0, 0
		for _, m := range sample(deviceMutations, version) {
			t.Run(m.name, func(t *testing.T) {
				tried++
				if before, after := both(t, m); before.ptx != after.ptx {
					effective++
					assert.NotEqual(t, before.fingerprint, after.fingerprint)
				} else {
					t.Log("the PTX is the same")
				}
			})
		}
		t.Logf("CUDA %s: %d of %d mutations changed the PTX", version, effective, tried)
		assert.GreaterOrEqual(t, effective, tried*2/3, "too few mutations test anything")
		for _, m := range hostMutations {
			t.Run(m.name, func(t *testing.T) {
				before, after := both(t, m)
				assert.Equal(t, before, after)
			})
		}
	})
}

type compiled struct {
	ptx         string
	fingerprint cache.Key
}

// compileDevice runs the real cicc on source, in full and as a probe.
func compileDevice(t *testing.T, nvcc, flags, source string) compiled {
	t.Helper()
	require.NoError(t, os.WriteFile("a.cu", []byte(source+"\n"), 0o666))
	ask := func(env []string, tool string, args ...string) (string, error) {
		path, err := exec.LookPath(tool)
		require.NoError(t, err)
		result, err := process.Run(t.Context(), process.Command{Path: path, Name: tool, Args: args, Env: process.Current().With(env...)})
		require.NoError(t, err, "%s", result.Stderr)
		return string(result.Stderr), err
	}
	p, err := DryRun(ask, process.Current(), nvcc, append(strings.Fields(flags), "-arch=sm_90", "-c", "a.cu"), false)
	require.NoError(t, err)
	cicc := p.Steps[slices.IndexFunc(p.Steps, func(s *plan.Step) bool { return s.Kind == plan.Cicc })]
	require.NoError(t, os.WriteFile(cicc.Value(idFile), []byte("_00000000_4_a_cu_00000000"), 0o600))
	read := func(path string) []byte {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return text
	}
	run := func(s *plan.Step) { _, _ = ask(p.Env, s.Tool, s.Args...) }

	run(p.Producer(cicc.Inputs[slices.IndexFunc(cicc.Inputs, func(path string) bool { return filepath.Ext(path) == ".ii" })]))
	run(cicc)
	stub := read(cicc.Value(stubFile))
	probe := probeOf(cicc)
	run(probe)
	assert.Equal(t, string(stub), string(read(cicc.Value(stubFile))), "the probe's stub stands for the real one")

	h := cache.NewHasher("test").Strings("arguments", cicc.Args)
	require.NoError(t, addFingerprint(h, probe))
	return compiled{string(read(cicc.Value("-o"))), h.Key()}
}
