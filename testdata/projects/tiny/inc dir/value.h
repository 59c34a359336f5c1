#define VALUE 1111
