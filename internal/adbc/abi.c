#include "abi.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

uint8_t call1(void *function, void *a, failure *f) { return ((uint8_t(*)(void *, failure *))function)(a, f); }

uint8_t call2(void *function, void *a, void *b, failure *f) {
  return ((uint8_t(*)(void *, void *, failure *))function)(a, b, f);
}

uint8_t call3(void *function, void *a, void *b, void *c, failure *f) {
  return ((uint8_t(*)(void *, void *, void *, failure *))function)(a, b, c, f);
}

uint8_t call_number(void *function, void *a, const char *name, int64_t value, failure *f) {
  return ((uint8_t(*)(void *, const char *, int64_t, failure *))function)(a, name, value, f);
}

uint8_t call_init(void *function, int version, void *table, failure *f) {
  return ((uint8_t(*)(int, void *, failure *))function)(version, table, f);
}

const failure *call_explain(void *function, stream *s) {
  uint8_t status;
  return ((const failure *(*)(stream *, uint8_t *))function)(s, &status);
}

// The reason is fetched here, since it belongs to the thread.
void *open_library(const char *path, char **why) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) *why = strdup(dlerror());
  return library;
}

void release_failure(failure *f) {
  if (f->release) f->release(f);
}

void release_schema(schema *s) {
  if (s->release) s->release(s);
  s->release = NULL;
}

void release_array(array *a) {
  if (a->release) a->release(a);
  memset(a, 0, sizeof *a);
}

void release_stream(stream *s) {
  if (s->release) s->release(s);
  s->release = NULL;
}

int stream_schema(stream *s, schema *out) { return s->get_schema(s, out); }

int stream_next(stream *s, array *out) { return s->get_next(s, out); }

const char *stream_error(stream *s) { return s->get_error(s); }

// These are in the DuckDB that is linked in. Its Go package offers them only under a build tag.
int duckdb_arrow_array_scan(void *connection, const char *name, schema *s, array *a, void **scan);
void duckdb_destroy_arrow_stream(void **scan);
int duckdb_query_arrow(void *connection, const char *query, void **result);
int duckdb_query_arrow_schema(void *result, schema **out);
int duckdb_query_arrow_array(void *result, array **out);
const char *duckdb_query_arrow_error(void *result);
void duckdb_destroy_arrow(void **result);

int duck_view(void *connection, const char *name, schema *s, array *a, void **scan) {
  return duckdb_arrow_array_scan(connection, name, s, a, scan);
}

void duck_end_view(void *scan) { duckdb_destroy_arrow_stream(&scan); }

static int duck_schema(stream *s, schema *out) { return duckdb_query_arrow_schema(s->owner, &out) ? EIO : 0; }

static int duck_next(stream *s, array *out) {
  out->release = NULL; // which is how the end shows
  return duckdb_query_arrow_array(s->owner, &out) ? EIO : 0;
}

static const char *duck_error(stream *s) { return duckdb_query_arrow_error(s->owner); }

static void duck_release(stream *s) {
  duckdb_destroy_arrow(&s->owner);
  s->release = NULL;
}

char *duck_stream(void *connection, const char *query, stream *out) {
  *out = (stream){duck_schema, duck_next, duck_error, duck_release, NULL};
  if (duckdb_query_arrow(connection, query, &out->owner) == 0) return NULL;
  const char *why = duck_error(out);
  char *message = strdup(why ? why : "DuckDB gave no reason");
  duck_release(out);
  return message;
}
