/* slicekit's interface for C99, over DLPack's tensors.
 *
 * The caller owns all tensors, results included. They may have any strides, and may overlap: the
 * result is that of copying the inputs first. Indexing, broadcasting and casting follow NumPy. Work
 * is done where x is; on a GPU, index arrays and a single value may stay on the host.
 *
 * In every struct, zero is each member's default, and a null pointer to a struct means all zeros.
 * A call that fails has changed no tensor, unless it ran out of memory while it wrote `out`. Calls
 * may be made from several threads at once. */
#ifndef SLICEKIT_SLICEKIT_H
#define SLICEKIT_SLICEKIT_H

#include <dlpack/dlpack.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define SLICEKIT_MAX_RANK 64

/* A length that is not known, in `slicekit_shape`. */
#define SLICEKIT_UNKNOWN (-1)

/* A bound or a step of a slice that is left out. */
#define SLICEKIT_NONE INT64_MIN

/* A mask's type is {SLICEKIT_DL_BOOL, 8, 1}. DLPack calls it kDLBool from version 0.8 on. */
#define SLICEKIT_DL_BOOL 6

typedef enum {
  SLICEKIT_OK,
  SLICEKIT_INDEX_ERROR,  /* An index is malformed, out of range or of the wrong shape. */
  SLICEKIT_VALUE_ERROR,  /* A value does not broadcast, or an argument is null or unknown. */
  SLICEKIT_TYPE_ERROR,   /* An element type does not suit the operation. */
  SLICEKIT_MEMORY_ERROR, /* There is too little memory for a temporary. */
  SLICEKIT_RUNTIME_ERROR /* Anything else, such as a failure of CUDA. */
} slicekit_status;

/* The message of this thread's latest failure. It lasts until the thread's next one. */
const char* slicekit_last_error(void);

/* The library's version, such as "0.3.0". */
const char* slicekit_version(void);

/* The kinds of `slicekit_item`, each with the members that it reads. */
enum {
  SLICEKIT_ALL,      /* `:` */
  SLICEKIT_INTEGER,  /* start */
  SLICEKIT_SLICE,    /* start, stop, step; each may be SLICEKIT_NONE. */
  SLICEKIT_ELLIPSIS, /* `...` */
  SLICEKIT_NEW_AXIS, /* `None` */
  SLICEKIT_ARRAY,    /* array, which holds integers or is a mask of bools */
  SLICEKIT_WINDOW,   /* array for the starts, size, and if they are given, steps and lengths */
  SLICEKIT_SEGMENTS, /* array for the offsets, and size for their total, if it is not zero */
  SLICEKIT_ALONG,    /* array, axis. It must be the only item. */
  SLICEKIT_OUTER     /* As the first item, it makes each array select on its own axis. */
};

typedef struct {
  int32_t kind;
  int64_t start, stop, step;
  const DLTensor* array;
  int64_t size;
  int64_t axis;
  const DLTensor* steps;
  const DLTensor* lengths;
} slicekit_item;

/* Either `text` or `items`. With neither, it selects everything. */
typedef struct {
  /* As typed in Python, such as "1:-1, ?, window(?, 8)". Each `?` is the next of `arrays`. */
  const char* text;
  const DLTensor* arrays;
  size_t array_count;
  const slicekit_item* items;
  size_t item_count;
} slicekit_index;

/* What a position outside its axis means, in an index array or a window. */
enum {
  SLICEKIT_RAISE, /* A negative one counts from the end. Any other is an error. */
  SLICEKIT_CLIP,  /* It is held to the axis. A window moves, and keeps its size. */
  SLICEKIT_WRAP,
  SLICEKIT_DROP, /* It reads the fill value and writes nothing. */
  SLICEKIT_EDGE, /* These three fold it into the axis as `numpy.pad` does. */
  SLICEKIT_REFLECT,
  SLICEKIT_SYMMETRIC
};

/* How a value meets its target. Among repeated targets, the last assignment wins. */
enum { SLICEKIT_ASSIGN, SLICEKIT_ADD, SLICEKIT_MUL, SLICEKIT_MIN, SLICEKIT_MAX, SLICEKIT_MEAN };

typedef struct {
  int32_t mode;
  const DLTensor* fill; /* One element, for a read. All its bits are zero by default. */
  int32_t reduce;
  bool exclude_self;  /* A target that is written at all forgets its old value first. */
  bool unique;        /* A promise that no target is repeated. */
  bool deterministic; /* Sums on a GPU get the same bits in every run, as they do on the CPU. */
  void* stream;       /* The `cudaStream_t` for work on a GPU. */
} slicekit_options;

/* What a write takes: `x[index] * scale`, which is read as it is written and never stored. With
 * only `x`, it is that tensor. */
typedef struct {
  const DLTensor* x;
  const slicekit_index* index;
  const DLTensor* scale;
  int32_t mode;
  const DLTensor* fill;
} slicekit_part;

/* The shape of `x[index]` for an x of `shape`. `result` must have room for SLICEKIT_MAX_RANK
 * lengths. A tensor in the index may have null `data`, and then lengths that are unknown. A length
 * of the result that depends on what is missing is unknown too. */
slicekit_status slicekit_shape(const int64_t* shape, int32_t rank, const slicekit_index* index,
                               const slicekit_options* options, int64_t* result,
                               int32_t* result_rank);

/* `out = x[index]`. `out` must have exactly the result's shape and type. */
slicekit_status slicekit_get(const DLTensor* x, const slicekit_index* index, const DLTensor* out,
                             const slicekit_options* options);

/* `x[index] = value`, or the reduction. It touches no other byte of x. */
slicekit_status slicekit_set(const DLTensor* x, const slicekit_index* index,
                             const slicekit_part* value, const slicekit_options* options);

/* `slicekit_set` on a copy of x, in `out`, which has x's shape and type. */
slicekit_status slicekit_updated(const DLTensor* x, const slicekit_index* index,
                                 const slicekit_part* value, const DLTensor* out,
                                 const slicekit_options* options);

/* Zeros in `out`, which has the value's type, with the value added at `index`: the gradient of
 * `slicekit_get`. With another reduction, each target gets that of its values alone. */
slicekit_status slicekit_embed(const slicekit_part* value, const slicekit_index* index,
                               const DLTensor* out, const slicekit_options* options);

/* The host's own threads. `parallel_for` calls `task(job, i)` once for each i below `count`, on any
 * threads and in any order, and returns when all have. `count` is at most `threads`. */
typedef struct {
  void (*parallel_for)(void* context, int count, void (*task)(void* job, int index), void* job);
  void* context;
  int threads;
} slicekit_thread_pool;

/* The host's own memory, for temporaries on the CPU. `allocate` returns null if there is none, and
 * needs no more alignment than malloc's. Both may be called from any thread. */
typedef struct {
  void* (*allocate)(void* context, size_t bytes);
  void (*deallocate)(void* context, void* block, size_t bytes);
  void* context;
} slicekit_allocator;

/* These two hold for all calls through this library, and must not be called while another call
 * runs. Null goes back to slicekit's own. */
slicekit_status slicekit_set_thread_pool(const slicekit_thread_pool* pool);
slicekit_status slicekit_set_allocator(const slicekit_allocator* allocator);

/* The most threads that one call may use, from 1 to 1024. */
slicekit_status slicekit_set_num_threads(int count);

/* The most freed bytes that slicekit's own allocator keeps for reuse. 0 keeps none. */
slicekit_status slicekit_set_cache_limit(int64_t bytes);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
