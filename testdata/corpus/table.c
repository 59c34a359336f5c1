// A C file as libraries have them: a few system headers, and plain loops. Prints the commonest word of its input.
#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct entry {
  char* word;
  size_t count;
};

struct table {
  struct entry* entries;
  size_t used, size;
};

static void* checked(void* memory) {
  if (memory) return memory;
  fprintf(stderr, "table: %s\n", strerror(errno));
  exit(1);
}

static struct entry* find(const struct table* t, const char* word) {
  uint64_t hash = 0;
  for (const char* c = word; *c; c++) hash = hash * 131 + (unsigned char)*c;
  for (;; hash++) {
    struct entry* e = &t->entries[hash % t->size];
    if (!e->word || strcmp(e->word, word) == 0) return e;
  }
}

static void grow(struct table* t) {
  struct table larger = {NULL, t->used, 2 * t->size + 64};
  larger.entries = checked(calloc(larger.size, sizeof *larger.entries));
  for (size_t i = 0; i < t->size; i++)
    if (t->entries[i].word) *find(&larger, t->entries[i].word) = t->entries[i];
  free(t->entries);
  *t = larger;
}

static void add(struct table* t, const char* word) {
  if (2 * t->used >= t->size) grow(t);
  struct entry* e = find(t, word);
  if (!e->word) {
    e->word = checked(strdup(word));
    t->used++;
  }
  e->count++;
}

static int by_count(const void* a, const void* b) {
  const struct entry *x = a, *y = b;
  return (x->count < y->count) - (x->count > y->count);
}

int main(void) {
  struct table t = {0};
  for (char word[64]; scanf("%63s", word) == 1;) {
    for (char* c = word; *c; c++) *c = (char)tolower((unsigned char)*c);
    add(&t, word);
  }
  if (!t.used) return 1;
  qsort(t.entries, t.size, sizeof *t.entries, by_count);
  printf("%s %zu\n", t.entries[0].word, t.entries[0].count);
}
