/* What an inference runtime does with slicekit: it looks up rows of its own table and adds to them,
 * on its own threads and with its own memory.
 *
 *     cc runtime.c -pthread $(pkg-config --cflags --libs slicekit)
 */
#include <pthread.h>
#include <slicekit/slicekit.h>
#include <stdio.h>
#include <stdlib.h>

enum { kThreads = 4, kRows = 4096, kWidth = 256, kTokens = 2048 };

static float table[kRows][kWidth];
static float rows[kTokens][kWidth / 2];
static int64_t tokens[kTokens];

typedef struct {
  void (*task)(void* job, int index);
  void* job;
  int index;
} Work;

static void* run_work(void* argument) {
  const Work* work = argument;
  work->task(work->job, work->index);
  return NULL;
}

/* A real runtime would hand the tasks to threads that it keeps. */
static void parallel_for(void* context, int count, void (*task)(void*, int), void* job) {
  pthread_t threads[kThreads];
  Work work[kThreads];
  for (int i = 0; i < count; ++i) {
    work[i] = (Work){task, job, i};
    if (pthread_create(&threads[i], NULL, run_work, &work[i]) != 0) abort();
  }
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
  *(int*)context += count;
}

static void* allocate(void* context, size_t bytes) {
  (void)context;
  return malloc(bytes);
}

static void deallocate(void* context, void* block, size_t bytes) {
  (void)context;
  (void)bytes;
  free(block);
}

/* With no strides, a tensor is in C order. */
static DLTensor tensor(void* data, DLDataTypeCode code, uint8_t bits, int rank, int64_t* shape) {
  return (DLTensor){data, {kDLCPU, 0}, rank, {code, bits, 1}, shape, NULL, 0};
}

static void check(slicekit_status status) {
  if (status == SLICEKIT_OK) return;
  fprintf(stderr, "%s\n", slicekit_last_error());
  exit(1);
}

int main(void) {
  int tasks = 0;
  check(slicekit_set_thread_pool(&(slicekit_thread_pool){parallel_for, &tasks, kThreads}));
  check(slicekit_set_allocator(&(slicekit_allocator){allocate, deallocate, NULL}));

  for (int i = 0; i < kRows * kWidth; ++i) table[i / kWidth][i % kWidth] = (float)i;
  for (int i = 0; i < kTokens; ++i) tokens[i] = i % 1000 * 3;
  const DLTensor x = tensor(table, kDLFloat, 32, 2, (int64_t[]){kRows, kWidth});
  const DLTensor ids = tensor(tokens, kDLInt, 64, 1, (int64_t[]){kTokens});

  /* rows = table[tokens, ::2] */
  const slicekit_index index = {.text = "?, ::2", .arrays = &ids, .array_count = 1};
  int64_t shape[SLICEKIT_MAX_RANK];
  int32_t rank = 0;
  check(slicekit_shape(x.shape, x.ndim, &index, NULL, shape, &rank));
  const DLTensor out = tensor(rows, kDLFloat, 32, rank, shape);
  check(slicekit_get(&x, &index, &out, NULL));

  /* table[tokens, ::2] += rows, in which token 3 counts three times. */
  const slicekit_options adding = {.reduce = SLICEKIT_ADD};
  check(slicekit_set(&x, &index, &(slicekit_part){.x = &out}, &adding));
  const bool is_right = rows[1][1] == 3 * kWidth + 2 && table[3][2] == 4 * rows[1][1];
  printf("slicekit %s ran %d tasks on the host's threads\n", slicekit_version(), tasks);

  tokens[7] = kRows;
  const slicekit_status status = slicekit_get(&x, &index, &out, NULL);
  printf("a bad token gives status %d: %s\n", (int)status, slicekit_last_error());
  return is_right && tasks > 0 && status == SLICEKIT_INDEX_ERROR ? 0 : 1;
}
