// The layouts that ADBC 1.1 and Arrow's C data interface fix, as far as Partita uses them.
#include <stdint.h>
#include <stdlib.h>

typedef struct schema {
  const char *format, *name, *metadata;
  int64_t flags, width;
  struct schema **children, *dictionary;
  void (*release)(struct schema *);
  void *owner;
} schema;

typedef struct array {
  int64_t length, nulls, offset, buffer_count, width;
  const void **buffers;
  struct array **children, *dictionary;
  void (*release)(struct array *);
  void *owner;
} array;

typedef struct stream {
  int (*get_schema)(struct stream *, schema *);
  int (*get_next)(struct stream *, array *);
  const char *(*get_error)(struct stream *);
  void (*release)(struct stream *);
  void *owner;
} stream;

// A database, a connection or a statement.
typedef struct {
  void *owner, *driver;
} handle;

typedef struct failure {
  char *message;
  int32_t vendor_code;
  char sqlstate[5];
  void (*release)(struct failure *);
  void *owner, *driver;
} failure;

// Each of these calls a driver's function that takes so many pointers before its failure.
uint8_t call1(void *function, void *a, failure *f);
uint8_t call2(void *function, void *a, void *b, failure *f);
uint8_t call3(void *function, void *a, void *b, void *c, failure *f);
uint8_t call_number(void *function, void *a, const char *name, int64_t value, failure *f);
uint8_t call_init(void *function, int version, void *table, failure *f);
const failure *call_explain(void *function, stream *s);
void *open_library(const char *path, char **why);

void release_failure(failure *f);
void release_schema(schema *s);
void release_array(array *a);
void release_stream(stream *s);
int stream_schema(stream *s, schema *out);
int stream_next(stream *s, array *out);
const char *stream_error(stream *s);

// duck_view makes a view of a batch, which must outlive its use. Pass *scan to duck_end_view then.
int duck_view(void *connection, const char *name, schema *s, array *a, void **scan);
void duck_end_view(void *scan);
// duck_stream runs a query, and returns NULL, or a message to free.
char *duck_stream(void *connection, const char *query, stream *out);
