// Hands each compiler that starts to warpcc. glibc's loader runs this inside every dynamic program,
// before it loads that program's libraries, because LD_AUDIT names it: see rtld-audit(7).
//
// Its rules:
//   - It wraps no function and prints nothing. Where anything fails, the program goes on.
//   - It goes by names, which is quick. warpcc looks at the content, and runs what is no compiler.
//   - A program that would notice it runs without it.
//
// What a program could notice:
//   - An audit library fixes the size of static thread-local storage, so that libtsan and jemalloc do not fit.
//     It adds up what each library needs, and beyond glibc's 288 bytes executes the program again without itself.
//   - Before glibc 2.35, one that stays loaded slows calls between libraries. Before 2.30, one that declines
//     crashes the loader. On 2.30 to 2.34 a forked copy does the adding up, and the library declines.
//   - The loader complains of a library for another processor. So the variable holds ${PLATFORM}.
//   - valgrind reports a false invalid free, and a sandbox may hide the library: see keep_out.
//
// Variables outlive a release of warpcc, so their names and the command line below do not change.
// After an edit, run "go generate" in the folder above.

#include "kernel.h"

#define LIBRARY "/warpcc-catch.so"
#define WARPCC "WARPCC_CATCH="    // the program to execute
#define WRAPPER "WARPCC_WRAPPER=" // the path of one that warpcc has handed back

// Each list is of words that end in a zero byte, and ends with an empty one.
static const char compilers[] = "nvcc\0hipcc\0clang\0clang++\0amdclang\0amdclang++\0cc\0c++\0gcc\0g++\0";
static const char compile_options[] = "-c\0-dc\0-dlink\0-S\0-E\0-M\0-MM\0-ptx\0-cubin\0-fatbin\0";
static const char look_alikes[] = "cc1\0warpcc\0ccache\0sccache\0"; // the links of caches have compilers' names
// These start programs that are being examined, or that may not find the library and would say so.
static const char keep_out[] = "valgrind\0gdb\0cuda-gdb\0rocgdb\0lldb\0qemu\0chroot\0bwrap\0proot\0apptainer\0singularity\0enroot\0";

static const char **environment;
static const char *program = ""; // its path, as execve was given it
static const char *loader;       // in memory; none if it was itself executed, and has taken its options out of argv
static int listed;               // withdraw has found the library in LD_AUDIT, so a restart will not load it

// after returns the rest of a text that starts with prefix.
static const char *after(const char *text, const char *prefix) {
  while (*prefix)
    if (*text++ != *prefix++) return 0;
  return text;
}

static int equal(const char *a, const char *b) { return (a = after(a, b)) && !*a; }

static const char *next(const char *text) {
  while (*text++) {}
  return text;
}

static int starts_with_any(const char *text, const char *list) {
  while (*list && !after(text, list)) list = next(list);
  return *list;
}

static int has(const char *characters, char c) {
  while (*characters && *characters != c) characters++;
  return *characters;
}

static const char *base(const char *path) {
  for (const char *c = path; *c; c++)
    if (*c == '/') path = c + 1;
  return path;
}

static const char *variable(const char *prefix) {
  const char *value = 0;
  for (const char **pair = environment; *pair && !value; pair++) value = after(*pair, prefix);
  return value;
}

// withdraw takes the library out of LD_AUDIT for all that this process starts.
// The loader may still be reading the variable, so nothing in it moves: it skips empty entries.
static void withdraw(void) {
  char *list = (char *)variable("LD_AUDIT="), *c;
  if (!list) return;
  for (char *entry = c = list; *c; c++) {
    const char *end = after(c, LIBRARY);
    if (*c == ':') entry = c + 1;
    if (end && (!*end || *end == ':'))
      for (listed = 1; entry < end;) *entry++ = ':';
  }
  for (c = list; *c == ':';) c++;
  if (*c) return;
  char *name = list - (sizeof "LD_AUDIT=" - 1); // even an empty list makes a loader prepare for auditing
  name[0] = 'N', name[1] = 'O', *list = 0;
}

// find_binary names the file that runs: links are resolved, and a script has its interpreter.
static int find_binary(char path[PATH_MAX]) {
  long size = call(READLINKAT, AT_FDCWD, "/proc/self/exe", path, PATH_MAX - 1);
  if (size > 0) path[size] = 0;
  return size > 0;
}

static int is_elf(const char *path) {
  char magic[2];
  long file = open_file(path), size = read_at(file, magic, sizeof magic, 0);
  close_file(file);
  return size == sizeof magic && magic[0] == 0x7f && magic[1] == 'E';
}

// Which programs are compilers

enum likeness {
  UNLIKE,
  SIMILAR, // nvcc.real, clang++_original, and also clang-tidy
  SAME,    // a target may come before the name, and a version after it
};

// likeness says how a file's name compares with those in a list.
static enum likeness likeness(const char *name, const char *list) {
  enum likeness best = UNLIKE;
  for (const char *part = name; *part; part++) {
    if (part > name && !has("-._", part[-1])) continue;
    for (const char *known = list, *rest; *known; known = next(known)) {
      if (!(rest = after(part, known)) || (*rest && !has("-._0123456789", *rest))) continue;
      for (rest += *rest == '-'; has(".0123456789", *rest);) rest++;
      if (!*rest && (part == name || part[-1] == '-')) return SAME;
      best = SIMILAR;
    }
  }
  return best;
}

static int compiles(const char **args) {
  for (; *args; args++)
    for (const char *option = compile_options; *option; option = next(option))
      if (equal(*args, option)) return 1;
  return 0;
}

// builds is false for what warpcc would only pass on: a question such as --version, a check of Autoconf or config.guess, a pass of clang.
static int builds(const char **args) {
  int operands = 0;
  if (*args && after(*args, "-cc1")) return 0;
  for (; *args; args++) {
    if (after(base(*args), "conftest.") || (equal(base(*args), "dummy.c") && after(*args, "/tmp/cg"))) return 0;
    operands += **args != '-' || after(*args, "--options-file") || after(*args, "-optf");
  }
  return operands;
}

// has_room reports whether Go's runtime can start within a limit of memory.
static int has_room(int resource) {
  unsigned long long limits[2];
  return call(PRLIMIT, 0, resource, 0, limits) == 0 && limits[0] >= 3ULL << 29;
}

// hand_over executes "warpcc --caught PROGRAM ARGV...", if this is a compiler with work to do.
static void hand_over(const char *binary, int argc, const char **argv) {
  const char *warpcc = variable(WARPCC), *wrapper = variable(WRAPPER);
  enum likeness called = likeness(base(program), compilers), real = likeness(base(binary), compilers);
  if ((!called && !real) || !warpcc || (wrapper && equal(wrapper, program)) || likeness(base(binary), look_alikes)) return;
  if (!is_elf(program)) {
    // A script runs, and its compiler is caught. Only hipcc is known well enough to be spared on a hit.
    if (!equal(base(program), "hipcc")) return;
    for (; argc && !equal(*argv, program); argc--) argv++;
  }
  if (!argc || !loader || (called != SAME && real != SAME && !compiles(argv + 1))) return;
  if (!builds(argv + 1) || !has_room(RLIMIT_AS) || !has_room(RLIMIT_DATA)) {
    withdraw(); // its own tools are no compiles of the build
    return;
  }
  const char *args[argc + 4];
  args[0] = warpcc, args[1] = "--caught", args[2] = program;
  for (int i = 0; i <= argc; i++) args[i + 3] = argv[i];
  execute(warpcc, args, environment);
}

// Which programs would notice
//
// For an audit library, the loader lays out thread-local storage before it has seen the program's libraries. Those
// that need a fixed place in it must then fit in a small reserve, and gcc's libtsan and liblsan, and jemalloc, do not.

// glibc adds 288 bytes to that reserve for each audit library, of which this one uses nothing. libc takes half, and libgomp fits in the rest.
enum { SPARE_TLS = 144, SMALL_TLS = 256, TLS_ALIGNMENT = 64 };

// These take no more of it. A configure script starts thousands of programs that load no other, so they are not read.
static const char modest[] = "libc.so\0libm.so\0libdl.so\0libpthread.so\0librt.so\0ld-linux\0libselinux.so\0libpcre\0libacl.so\0libattr.so\0libtinfo.so\0";

static word needed_tls;
static int loaded;   // the libraries that the program starts with
static int scouting; // this process is a copy, made to see what those need

// restart executes the program again without the library.
static void restart(void) {
  char chunk[PATH_MAX], binary[PATH_MAX];
  long file = open_file("/proc/self/cmdline"), size = 0, count = 0; // which also has the options of a loader called by hand
  for (long n; (n = read_at(file, chunk, sizeof chunk, size)) > 0; size += n)
    for (long i = 0; i < n; i++) count += !chunk[i];
  char text[size + 1];
  const char *args[count + 1], *arg = text;
  int whole = count && read_at(file, text, size, 0) == size;
  close_file(file);
  if (!whole || !find_binary(binary)) return;
  for (long i = 0; i < count; i++, arg = next(arg)) args[i] = arg;
  args[count] = 0;
  withdraw();
  if (listed) execute(is_elf(program) && loader ? program : binary, args, environment);
}

// any_entry reports whether one of the entries in a library's sections of some type passes a test. Without sections, it may.
static int any_entry(long file, const struct elf_header *header, unsigned type, int (*test)(const void *)) {
  struct elf_section section;
  word entries[3 * 256]; // a whole number of symbols or relocations
  for (int i = 0; i < header->sections; i++) {
    if (read_at(file, &section, sizeof section, header->sections_at + i * sizeof section) != sizeof section) return 1;
    for (word at = 0; section.type == type && section.entry_size && at < section.size; at += sizeof entries) {
      long size = read_at(file, entries, section.size - at < sizeof entries ? section.size - at : sizeof entries, section.offset + at);
      for (long j = 0; j < size; j += section.entry_size)
        if (test((const char *)entries + j)) return 1;
    }
  }
  return !header->sections;
}

static int exports_tls(const void *entry) {
  const struct elf_symbol *symbol = entry;
  return (symbol->kind & 15) == STT_TLS && symbol->section && symbol->kind >> 4;
}

#ifdef __aarch64__ // whose GNU linker sets no flag
static int is_fixed(const void *entry) { return (unsigned)((const struct elf_relocation *)entry)->kind == R_AARCH64_TLS_TPREL; }

static int fixes_own_tls(const struct link_map *, long file, const struct elf_header *header) { return any_entry(file, header, SHT_RELA, is_fixed); }
#else
static int fixes_own_tls(const struct link_map *library, long, const struct elf_header *) {
  for (const struct tagged *entry = library->dynamic; entry && entry->tag; entry++)
    if (entry->tag == DT_FLAGS) return entry->value & DF_STATIC_TLS;
  return 0;
}
#endif

// fixed_tls returns how much of the reserve a library may take. A variable that it exports gets a fixed place if the
// program uses it. The rest of the reserve has room for small ones.
static word fixed_tls(const struct link_map *library) {
  if (starts_with_any(base(library->name), modest)) return 0;
  struct elf_header header;
  struct elf_segment segments[32];
  long file = open_file(library->name), size = 0;
  word needed = 0;
  if (read_at(file, &header, sizeof header, 0) == sizeof header) size = read_at(file, segments, sizeof segments, header.segments_at);
  for (long i = 0; i < size / (long)sizeof *segments && i < header.segments; i++)
    if (segments[i].type == PT_TLS) needed = segments[i].alignment > TLS_ALIGNMENT ? SMALL_TLS + 1 : segments[i].size;
  if (needed && !fixes_own_tls(library, file, &header) && (needed <= SMALL_TLS || !any_entry(file, &header, SHT_DYNSYM, exports_tls))) needed = 0;
  close_file(file);
  return needed;
}

// can_decline reports whether the loader lets a library go. Before glibc 2.30 it crashes, and lacks the message for that.
static int can_decline(void) {
  const struct elf_header *header = (const void *)loader;
  for (int i = 0; header && i < header->segments; i++) {
    const struct elf_segment *segment = (const struct elf_segment *)(loader + header->segments_at) + i;
    for (word at = 0; segment->type == PT_LOAD && at < segment->file_size; at++)
      if (after(loader + segment->address + at, "la_version returned zero")) return 1;
  }
  return 0;
}

// scout lets a copy of this process load the libraries. It returns true in the copy.
static int scout(void) {
  long copy = call(CLONE, CLONE_UNTRACED, 0, 0, 0); // it sends no signal when it ends
  if (copy == 0) {
    close_file(1), close_file(2);
    return scouting = 1;
  }
  int status = -1;
  while (copy > 0 && call(WAIT4, copy, &status, WAIT_ALL, 0) == -EINTR) {}
  if (status != 0) restart();
  return 0;
}

// What the loader calls, in this order

__attribute__((constructor)) static void enter(int argc, const char **argv, const char **envp) {
  const char **end = environment = envp;
  while (*end++) {}
  for (const struct tagged *entry = (const void *)end; entry->tag; entry++) {
    if (entry->tag == AT_EXECFN) program = (const char *)entry->value;
    if (entry->tag == AT_BASE) loader = (const char *)entry->value;
  }
  char binary[PATH_MAX];
  if (!find_binary(binary)) return; // warpcc needs /proc too
  if (likeness(base(binary), keep_out) || likeness(base(program), keep_out) == SAME) withdraw();
  if (after(base(binary), "libc.so") || after(base(binary), "libc-")) restart(); // run for its version, it fails an assertion of the loader
  hand_over(binary, argc, argv);
}

// The library stays, to see what is loaded. But before glibc 2.35, which has version 2, that slows every call between libraries.
unsigned la_version(unsigned version) { return version >= 2 ? 2 : !can_decline() || scout(); }

unsigned la_objopen(const struct link_map *library, long, word *) {
  if (loaded || !has(library->name, '/') || (needed_tls += fixed_tls(library)) <= SPARE_TLS) return 0;
  if (scouting) leave(1);
  restart();
  return 0;
}

void la_activity(word *, unsigned state) {
  loaded |= state == LA_ACT_CONSISTENT;
  if (loaded && scouting) leave(0);
}
