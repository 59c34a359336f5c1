// The few system calls and loader structures that the library needs. It links no C library:
// the loader would map a second one into every program.

typedef unsigned long word;

#if defined __x86_64__
enum { OPENAT = 257, CLOSE = 3, PREAD = 17, READLINKAT = 267, EXECVE = 59, CLONE = 56, WAIT4 = 61, EXIT = 231, PRLIMIT = 302 };

static long kernel(long number, word a, word b, word c, word d) {
  register word r10 __asm__("r10") = d;
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10) : "rcx", "r11", "memory");
  return number;
}
#elif defined __aarch64__
enum { OPENAT = 56, CLOSE = 57, PREAD = 67, READLINKAT = 78, EXECVE = 221, CLONE = 220, WAIT4 = 260, EXIT = 94, PRLIMIT = 261 };

static long kernel(long number, word a, word b, word c, word d) {
  register word x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c, x3 __asm__("x3") = d;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
}
#elif defined __i386__
enum { OPENAT = 295, CLOSE = 6, PREAD = 180, READLINKAT = 305, EXECVE = 11, CLONE = 120, WAIT4 = 114, EXIT = 252, PRLIMIT = 340 };

static long kernel(long number, word a, word b, word c, word d) { // the fifth argument is the upper half of an offset
  __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c), "S"(d), "D"(0) : "memory");
  return number;
}
#endif

#define call(number, a, b, c, d) kernel(number, (word)(a), (word)(b), (word)(c), (word)(d))

enum {
  AT_FDCWD = -100, O_CLOEXEC = 02000000, EINTR = 4, RLIMIT_DATA = 2, RLIMIT_AS = 9, CLONE_UNTRACED = 0x800000, WAIT_ALL = 0x40000000,
  PATH_MAX = 4096, SHT_RELA = 4, SHT_DYNSYM = 11, STT_TLS = 6, R_AARCH64_TLS_TPREL = 1030,
  AT_BASE = 7, AT_EXECFN = 31, PT_LOAD = 1, PT_TLS = 7, DT_FLAGS = 30, DF_STATIC_TLS = 0x10, LA_ACT_CONSISTENT = 0,
};

struct tagged { word tag, value; }; // an entry of a dynamic section, or of the auxiliary vector

struct link_map { word address; const char *name; const struct tagged *dynamic; };

struct elf_header {
  char magic[16];
  unsigned short type, machine;
  unsigned version;
  word entry, segments_at, sections_at;
  unsigned flags;
  unsigned short size, segment_size, segments, section_size, sections;
};

struct elf_segment {
  unsigned type;
#if __SIZEOF_LONG__ == 8
  unsigned flags;
#endif
  word offset, address, physical, file_size, size;
#if __SIZEOF_LONG__ == 4
  unsigned flags;
#endif
  word alignment;
};

struct elf_section {
  unsigned name, type;
  word flags, address, offset, size;
  unsigned link, info;
  word alignment, entry_size;
};

struct elf_symbol {
  unsigned name;
#if __SIZEOF_LONG__ == 4
  word value, size;
#endif
  unsigned char kind, other;
  unsigned short section;
};

struct elf_relocation { word offset, kind; };

static long open_file(const char *path) { return call(OPENAT, AT_FDCWD, path, O_CLOEXEC, 0); }
static void close_file(long file) { call(CLOSE, file, 0, 0, 0); }
static long read_at(long file, void *to, word size, word offset) { return call(PREAD, file, to, size, offset); }
static void execute(const char *path, const char **args, const char **env) { call(EXECVE, path, args, env, 0); }
static void leave(int status) { call(EXIT, status, 0, 0, 0); }
