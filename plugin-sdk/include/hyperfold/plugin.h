/* The Hyperfold plug-in ABI (C11).
 *
 * A plug-in is a shared object that exports one function, hyperfold_plugin(), which returns tables
 * of contracts (what an operation means), kernels (how to compute one) and converters (how to move
 * data from one format to another). It never links the host.
 *
 * Conventions
 *   - A struct that begins with `struct_size` only ever grows at its end. Set that field to the
 *     struct's sizeof and zero whatever you do not use: zero is always the safe default. The host
 *     steps through your tables by that size, and refuses unknown flags and reserved fields.
 *   - hf_view and hf_value are indexed by both sides on every call, so their size is fixed for the
 *     whole major version instead.
 *   - Strings are UTF-8 and end in NUL. All that the descriptor points to stays valid and unchanged
 *     until the process ends. All that the host passes in is valid until the callback returns.
 *   - No exception and no longjmp may leave a callback. `run` and `prepare` start in the default
 *     floating-point mode, whatever the caller's is, and must leave it so.
 */
#ifndef HYPERFOLD_PLUGIN_H
#define HYPERFOLD_PLUGIN_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A host loads a plug-in with the same major version and the same or a lower minor version. */
#define HF_ABI_MAJOR 1
#define HF_ABI_MINOR 1

#define HF_MAX_CORE_RANK 4
#define HF_MESSAGE_SIZE 488

/* ---- Errors --------------------------------------------------------------------------------- */

typedef int32_t hf_status;
enum {
  HF_OK = 0,
  HF_INVALID_VALUE = 1,     /* a shape, an attribute or an index is wrong */
  HF_INVALID_TYPE = 2,      /* a dtype is wrong */
  HF_UNSUPPORTED = 3,       /* the call is valid, but this kernel does not serve it */
  HF_NUMERICAL_FAILURE = 4, /* one item has no result: singular, not finite, no convergence */
  HF_OUT_OF_MEMORY = 5,
  HF_CANCELLED = 6,
  HF_BACKEND_FAILURE = 7, /* anything that has no status of its own */
  HF_OVER_BUDGET = 8      /* from the host: a nested call needs more than the caller's limits */
};

/* Owned by the caller of a callback, and read only after a status other than HF_OK. */
typedef struct hf_error {
  uint32_t struct_size;
  uint32_t reserved;
  int64_t batch_index; /* the failed item within this call's batch, or -1 */
  int64_t pivot;       /* the 0-based elimination step that failed, or -1 */
  /* What was found and what was expected. The host adds the operation and the batch position. */
  char message[HF_MESSAGE_SIZE];
} hf_error;

/* Records `message` and returns `status`: `return hf_fail(call->error, HF_INVALID_VALUE, "...")`.
 */
static inline hf_status hf_fail(hf_error* error, hf_status status, const char* message) {
  int length = 0;
  for (; length < HF_MESSAGE_SIZE - 1 && message[length] != '\0'; ++length) {
    error->message[length] = message[length];
  }
  error->message[length] = '\0';
  return status;
}

/* ---- Data ----------------------------------------------------------------------------------- */

typedef uint32_t hf_dtype;
enum {
  HF_NO_DTYPE = 0,
  HF_FLOAT16 = 1,
  HF_BFLOAT16 = 2,
  HF_FLOAT32 = 3,
  HF_FLOAT64 = 4,
  HF_COMPLEX32 = 5, /* two float16 */
  HF_COMPLEX64 = 6,
  HF_COMPLEX128 = 7,
  HF_INT32 = 8,
  HF_INT64 = 9,
  HF_BOOL = 10 /* one byte, 0 or 1 */
};

typedef uint32_t hf_location;
enum { HF_PAGEABLE_HOST = 0, HF_PINNED_HOST = 1, HF_CUDA_DEVICE = 2 };

/* Bits of hf_view.flags, hf_format.flags and hf_converter.flags. */
enum {
  HF_CONJUGATE = 1, /* the view's values are the conjugates of those in memory; inputs only */
  HF_SPLIT = 2      /* real and imaginary parts lie in two planes with equal strides */
};

/* Strided memory: an operand's core axes and one batch axis. Strides count elements (of one plane,
 * if split), and may be negative or, for an input, zero. Extents may be zero. Data is aligned for
 * its real type (on a device, for its whole element) and in native byte order. An output overlaps
 * nothing else in the call. */
typedef struct hf_view {
  void* data;
  void* imaginary; /* the second plane under HF_SPLIT */
  hf_dtype dtype;
  uint32_t flags;
  hf_location location;
  int32_t device; /* meaningful for device locations only */
  uint32_t rank;  /* core axes */
  uint32_t reserved;
  int64_t batch_stride; /* zero repeats one item over the batch */
  int64_t extents[HF_MAX_CORE_RANK];
  int64_t strides[HF_MAX_CORE_RANK];
} hf_view;

/* An attribute's value. Its declared type says which fields hold it. */
typedef struct hf_value {
  int64_t integer;
  double real;
  const int64_t* items;
  int64_t item_count;
} hf_value;

/* ---- Numerical descriptions: reported to users, and never a reason to pick a kernel ---------- */

enum {
  HF_REQUIRE_FINITE = 0,
  HF_REQUIRE_NONZERO = 1,
  HF_REQUIRE_NONNEGATIVE = 2,
  HF_REQUIRE_POSITIVE = 3,
  HF_REQUIRE_NONSINGULAR = 4,
  HF_REQUIRE_HERMITIAN = 5,
  HF_REQUIRE_NORMAL = 6,
  HF_REQUIRE_POSITIVE_DEFINITE = 7,
  HF_REQUIRE_UNIQUE_DOMINANT_EIGENVALUE = 8
};
enum {
  HF_FOR_EXECUTION = 0,
  HF_FOR_DEFINED_RESULT = 1,
  HF_FOR_UNIQUE_RESULT = 2,
  HF_FOR_ACCURACY = 3
};
enum { HF_CALLER_RESPONSIBILITY = 0, HF_CHECKED = 1, HF_GUARANTEED_BY_OPERAND = 2 };

/* A precondition on values. A contract with an HF_CHECKED one can fail item by item. */
typedef struct hf_requirement {
  uint32_t struct_size;
  uint32_t kind;        /* HF_REQUIRE_* */
  uint32_t operands;    /* bit i stands for operand i */
  uint32_t purpose;     /* HF_FOR_* */
  uint32_t enforcement; /* HF_CALLER_RESPONSIBILITY, HF_CHECKED or HF_GUARANTEED_BY_OPERAND */
  uint32_t reserved;
  const char* note;
} hf_requirement;

enum {
  HF_STABILITY_UNKNOWN = 0,
  HF_STABILITY_EXACT = 1,
  HF_BACKWARD_STABLE = 2,
  HF_CONDITIONALLY_STABLE = 3,
  HF_STABILITY_NOT_GUARANTEED = 4
};
enum {
  HF_PRECISION_UNKNOWN = 0,
  HF_PRECISION_EXACT = 1,
  HF_PRECISION_NATIVE = 2,
  HF_PRECISION_WIDENED = 3,
  HF_PRECISION_MIXED = 4
};
enum {
  HF_ORDER_UNKNOWN = 0,
  HF_ORDER_NOT_APPLICABLE = 1,
  HF_ORDER_SEQUENTIAL = 2,
  HF_ORDER_PAIRWISE = 3,
  HF_ORDER_PARALLEL_TREE = 4,
  HF_ORDER_LIBRARY_DEFINED = 5
};

/* A constant of an algorithm, such as a block size. */
typedef struct hf_parameter {
  uint32_t struct_size;
  uint32_t reserved;
  const char* name;
  const char* description;
  const char* text; /* the value, if it is not a number */
  double number;
} hf_parameter;

/* `work` and `space` are formulas in the contract's axis names and integer attributes, whole
 * numbers, dim(view, axis), + * / ^, min, max and log2, such as "n^3/3 + n^2*r". They also serve as
 * the host's estimates wherever `assess` gives none. */
typedef struct hf_algorithm {
  uint32_t struct_size;
  uint32_t stability;
  uint32_t precision;
  uint32_t reduction_order;
  const char* work;  /* multiply-adds for one item */
  const char* space; /* scratch for one item, in elements of the compute dtype */
  const char* note;
  const hf_parameter* parameters;
  uint64_t parameter_count;
} hf_algorithm;

/* ---- Contracts ------------------------------------------------------------------------------ */

/* An operand's kind fixes its views. Calls list the views of all operands in one flat array. */
typedef uint32_t hf_kind;
enum {
  HF_ARRAY = 0,  /* one view with the core axes that the contract names; none if elementwise */
  HF_SCALAR = 1, /* one view, no core axis */
  HF_VECTOR = 2, /* one view, one core axis */
  HF_MATRIX = 3, /* one view, rows then columns */
  /* Three views: the factors (n, n), with L's unit diagonal implied; int64 pivots (n), where step i
   * swapped rows i and pivots[i], from 0; and the int64 number of steps that swapped. */
  HF_LU = 4,
  HF_EIGEN = 5 /* two views: values (n), and vectors (n, n) as columns */
};

typedef uint32_t hf_access;
enum { HF_READ = 0, HF_WRITE = 1, HF_READ_WRITE = 2 };

/* How an operand's dtype follows from the call's common dtype, which is the narrowest that holds
 * every floating-point input without loss. */
enum {
  HF_RULE_ANY = 0, /* the caller or `infer` chooses the dtype */
  HF_RULE_COMMON = 1,
  HF_RULE_REAL = 2,
  HF_RULE_COMPLEX = 3,
  HF_RULE_INT64 = 4,
  HF_RULE_BOOL = 5
};

typedef struct hf_operand {
  uint32_t struct_size;
  hf_kind kind;
  hf_access access;
  uint32_t dtype_rule;
  const char* name; /* for error messages */
  /* Names of the trailing, core axes, such as "m,k" (HF_LU and HF_EIGEN take one name). Equal names
   * must have equal extents. All axes before them are the batch, and broadcast. NULL leaves the
   * kind's axes unconstrained.
   *
   * One axis of an input may be optional, as in "k,n?". An input that is one axis short lacks it,
   * the kernel sees an extent of 1, and outputs that mark it optional lack it too. An output's
   * optional axis that no input names is left out when all the inputs' optional axes are. */
  const char* axes;
} hf_operand;

enum { HF_INTEGER = 0, HF_REAL = 1, HF_INTEGERS = 2 };

typedef struct hf_attribute {
  uint32_t struct_size;
  uint32_t type; /* HF_INTEGER, HF_REAL or HF_INTEGERS */
  const char* name;
  hf_value default_value;
} hf_attribute;

typedef struct hf_inference {
  uint32_t struct_size;
  uint32_t view_count;
  /* Only dtype, rank and extents are set. Outputs arrive with what the axis names and dtype rules
   * determine, and -1 or HF_NO_DTYPE elsewhere. What `infer` leaves so, the caller chooses. */
  hf_view* views;
  const hf_value* attributes; /* all of them, in the contract's order */
  void* data;                 /* hf_contract.data */
  hf_error* error;
} hf_inference;

enum {
  HF_WIDEN_HALVES = 1, /* a half-precision common dtype becomes single precision */
  /* Since 1.1. The operation exists only for other operations to call, and a later release may
   * change or drop it. A backend may still have kernels for it. */
  HF_INTERNAL = 2
};

typedef struct hf_contract {
  uint32_t struct_size;
  uint32_t flags;
  const char* operation;      /* "acme.copy@1", inside the plug-in's namespace; "@1" is optional */
  const hf_operand* operands; /* inputs, then at least one output */
  uint64_t operand_count;
  const hf_attribute* attributes;
  uint64_t attribute_count;
  /* Optional. Checks shapes and attributes, and completes the outputs. Any thread, concurrently.
   * The host may reuse the answer for equal arguments, so it must depend on nothing else. */
  hf_status (*infer)(const hf_inference* inference);
  void* data;
  const char* shape_hint; /* optional advice, appended to shape errors */
  const hf_requirement* requirements;
  uint64_t requirement_count;
  const char* note;
} hf_contract;

/* ---- Calls ---------------------------------------------------------------------------------- */

typedef struct hf_host hf_host;

enum {
  /* In `assess`: the host wants totals, as for `explain` or a plan, so assess nested calls too. */
  HF_ASSESS_CHILDREN = 1
};

typedef struct hf_call {
  uint32_t struct_size;
  uint32_t flags;
  const hf_view* views; /* inputs, then outputs, in the formats that the kernel declared */
  uint64_t view_count;
  const hf_value* attributes; /* all of them, in the contract's order */
  uint64_t attribute_count;
  /* The host cuts the caller's `batch_total` items into pieces; this piece has `batch_count`. An
   * item's result may depend on `batch_total`, but not on its piece, its neighbours or
   * `thread_count`. That is what makes results reproducible. */
  int64_t batch_count;
  int64_t batch_total;
  hf_dtype compute_dtype;
  uint32_t thread_count; /* the most that parallel_for can use here */
  void* instance;        /* from hf_plugin.create */
  void* data;            /* hf_kernel.data or hf_converter.data */
  void* state;           /* from hf_kernel.prepare */
  void* stream;          /* where a device kernel enqueues its work; 0 is a valid stream */
  const hf_host* host;
  void* frame; /* private to the host */
  hf_error* error;
} hf_call;

/* The host fills this with defaults before `assess`, which overwrites those it can improve. */
typedef struct hf_assessment {
  uint32_t struct_size;
  int32_t rank;          /* hf_kernel.rank; may be lowered for this call, never raised */
  double work;           /* multiply-adds for one item; negative means hf_algorithm.work */
  int64_t scratch_bytes; /* for one call of `run`; negative means hf_algorithm.space */
  int64_t threads;       /* threads that one piece can keep busy in parallel_for; default 1 */
  int64_t batch_grain;   /* pieces should be multiples of this many items; default 1 */
  /* For kernels that build tables, such as the Clifford products: upper bounds for one item, nested
   * calls included. The host skips a kernel that exceeds the caller's limits, before any `prepare`.
   * Saturate at INT64_MAX. */
  int64_t lanes; /* the most coefficients in one operand or temporary; default 0 */
  int64_t pairs; /* pairs of coefficients that the tables hold at once; default 0 */
} hf_assessment;

/* Since 1.1. In hf_request.import, it makes the other bits an index into the operations of the
 * program that is running; see HF_RUNS_PROGRAMS. */
enum { HF_PROGRAM_OPERATION = 0x40000000 };

/* A nested call. Operands go through the contract, selection and adaptation like any caller's. A
 * kernel that is already running further up the chain is passed over, so a kernel may hand a call
 * on to the next best one for its own operation. Views may have more axes than the contract's core;
 * the leading ones join the batch, and every view must then have as many. */
typedef struct hf_request {
  uint32_t struct_size;
  uint32_t import; /* an index into hf_plugin.imports */
  const hf_view* views;
  uint64_t view_count;
  const hf_value* attributes; /* the first few; the others keep their defaults */
  uint64_t attribute_count;
  int64_t batch_count;
  int64_t batch_total;
} hf_request;

/* `call` is the task's own copy of the kernel's call. Use that one for services and errors. */
typedef hf_status (*hf_task)(const hf_call* call, int64_t index, void* data);

/* Services. Call them on the thread that received `call`, before its callback returns. On failure
 * they have filled call->error: return the status. Only `assess` and `note` may be used from
 * `assess`. */
struct hf_host {
  uint32_t struct_size;
  uint32_t abi_minor;
  /* Runs tasks 0 to count - 1, started in that order, on this thread and on idle workers. When
   * nested, or when the pool is busy, they all run here: a task must never wait for another. */
  hf_status (*parallel_for)(const hf_call* call, int64_t count, hf_task task, void* data);
  /* Uninitialised memory, 64-byte aligned, valid until the callback or task returns. A call on a
   * device may also ask for device or pinned memory, which is 256-byte aligned and stays valid
   * until the work enqueued by the callback has finished. */
  hf_status (*acquire_scratch)(const hf_call* call, hf_location location, uint64_t bytes,
                               void** memory);
  /* Optional: gives `memory` back early, with all that `call` acquired after it. */
  void (*release_scratch)(const hf_call* call, void* memory);
  /* HF_CANCELLED once the caller has given up. parallel_for checks between tasks by itself. */
  hf_status (*check_cancelled)(const hf_call* call);
  /* Waits for the work enqueued so far, then copies the first element of `view` to `value`. */
  hf_status (*read)(const hf_call* call, const hf_view* view, void* value);
  /* Copies `batch_count` items between views of equal extents, through the best converter. In a
   * call on a device either may be in host memory; a copy to the host is waited for. */
  hf_status (*convert)(const hf_call* call, const hf_view* source, const hf_view* target,
                       int64_t batch_count);
  /* Chooses a kernel for `request` and reports its needs without running it. Data may be NULL. A
   * plan keeps the kernels and state of the calls that are assessed under HF_ASSESS_CHILDREN. */
  hf_status (*assess)(const hf_call* call, const hf_request* request, hf_assessment* assessment);
  hf_status (*run)(const hf_call* call, const hf_request* request);
  /* Since 1.1. While the call is being explained, adds a line to the explanation's steps. */
  void (*note)(const hf_call* call, const char* text);
};

/* ---- Kernels and converters ----------------------------------------------------------------- */

enum {
  HF_ROW_MAJOR = 0,    /* core axes packed, the last one fastest */
  HF_COLUMN_MAJOR = 1, /* core axes packed, the first one fastest */
  HF_STRIDED = 2       /* any strides */
};

/* What a kernel wants for one operand. The host converts anything else, into scratch. */
typedef struct hf_format {
  uint32_t struct_size;
  hf_kind kind;
  hf_access access;
  hf_dtype dtype;
  uint32_t layout;
  uint32_t flags; /* HF_CONJUGATE: views may have that flag. HF_SPLIT: views always have it. */
} hf_format;

/* A CUDA kernel's operands are all on one device, which is current on the calling thread. It
 * enqueues its work on hf_call.stream and need not wait. A CPU kernel's are in host memory. */
enum { HF_CPU_SCALAR = 0, HF_CPU_SIMD = 1, HF_CUDA = 2 };

enum {
  /* `run` loops over batch_count items. Without this flag batch_count is always 1. After
   * HF_NUMERICAL_FAILURE the host repeats the piece item by item, unless an output is read-write.
   */
  HF_TAKES_BATCHES = 1,
  /* The kernel touches data only through the host's services, so it serves devices too. */
  HF_ANY_LOCATION = 2,
  /* For a kernel with HF_TAKES_BATCHES and strided formats, which never fails numerically. Batch
   * axes that cannot be merged may come before the core axes of every view, so that one launch
   * covers them. Since 1.1 a kernel on the host may get one such axis, if that is short. */
  HF_TAKES_OUTER_AXES = 4,
  /* Since 1.1. The kernel is offered every program, and has no `operation` or formats of its own.
   * Its views are the program's operands, in their exact dtypes and row-major. It has two
   * attributes of type HF_INTEGERS: the encoding (sdk/program_encoding.hpp), which the host has
   * checked; and the block and position of each step that an explicitly loaded kernel would serve.
   * All its callbacks are required. `prepare` comes before `assess`, which gets the state too, and
   * is kept for as long as the program. Either may decline with HF_UNSUPPORTED. */
  HF_RUNS_PROGRAMS = 8
};

/* If no contract exists for `operation`, the plug-in's first kernel for it defines one, with that
 * kernel's kinds and access, no shape checks, and outputs supplied by the caller.
 *
 * Every callback may run on any thread, concurrently with itself and the others. */
typedef struct hf_kernel {
  uint32_t struct_size;
  uint32_t flags;
  const char* operation;
  const char* name; /* of the algorithm; tells apart a plug-in's kernels with equal formats */
  uint32_t backend;
  /* Explicitly loaded plug-ins come first, then bundled ones, then fallbacks. Within each group the
   * highest rank wins, then the lowest plug-in id. */
  int32_t rank;
  const hf_format* formats; /* one for each operand */
  uint64_t format_count;
  hf_dtype compute_dtype; /* HF_NO_DTYPE: the formats' common dtype, with halves as single */
  uint32_t reserved;
  /* Required. Writes every element of every output, and never writes an input. */
  hf_status (*run)(const hf_call* call);
  /* Optional; cheap, and without allocation. Sees shapes, strides and attributes but must not touch
   * data. Returns HF_UNSUPPORTED with a reason to leave the call to the next kernel. The host may
   * reuse the answer for a call that differs only in its addresses. */
  hf_status (*assess)(const hf_call* call, hf_assessment* assessment);
  /* Optional, as a pair. `prepare` builds state from dtypes, core extents and attributes alone. A
   * plan or a program keeps it, and any other call makes it anew. `run` may read the state from
   * many threads but not change it; `release` is called once, on any thread, after the last `run`.
   */
  hf_status (*prepare)(const hf_call* call, void** state);
  void (*release)(void* instance, void* state);
  void* data;
  const hf_algorithm* algorithm; /* optional */
} hf_kernel;

/* Copies views[0] to views[1]: equal extents, any strides, whole batches. Rounds to nearest. */
typedef struct hf_converter {
  uint32_t struct_size;
  uint32_t flags; /* the view flags that `run` handles, on source or target */
  hf_dtype source_dtype;
  hf_dtype target_dtype;
  /* Both on the host (HF_PAGEABLE_HOST covers pinned memory too), or both on one device. The host
   * itself moves bytes between places, through hf_driver. */
  hf_location source_location;
  hf_location target_location;
  int32_t rank;
  uint32_t reserved;
  hf_status (*run)(const hf_call* call);
  void* data;
} hf_converter;

/* ---- Devices -------------------------------------------------------------------------------- */

/* What the host needs to schedule work on CUDA devices. Only the plug-in that provides the devices
 * fills this in; one that merely has CUDA kernels does not. Every entry is required, may be called
 * from any thread, and acts on the thread's current device unless it is given another. */
typedef struct hf_driver {
  uint32_t struct_size;
  int32_t device_count; /* at least 1 */
  /* A context calls this before any other use of a device, so it can refuse an unsuitable one. */
  hf_status (*pci_bus_id)(int32_t device, char* text, int64_t capacity, hf_error* error);
  hf_status (*select)(int32_t device, int32_t* previous, hf_error* error);
  /* Sets `enabled` to whether direct copies to and from `peer` are now possible. */
  hf_status (*enable_peer)(int32_t peer, int32_t* enabled, hf_error* error);

  hf_status (*allocate)(uint64_t bytes, void** memory, hf_error* error);
  /* Waits for any work that uses the memory. Any device may be current. */
  void (*free)(void* memory);
  /* Page-locks the host's own memory, for every device. */
  hf_status (*pin)(void* memory, uint64_t bytes, hf_error* error);
  void (*unpin)(void* memory);
  /* A device of -1 is the host. A pageable source has been read by the time this returns. */
  hf_status (*copy)(void* target, int32_t target_device, const void* source, int32_t source_device,
                    uint64_t bytes, void* stream, hf_error* error);

  /* The stream does not synchronise with the default one. */
  hf_status (*create_stream)(void** stream, hf_error* error);
  hf_status (*device_of_stream)(void* stream, int32_t* device, hf_error* error);
  /* Frees the driver's state for the stream, and destroys the stream if create_stream made it. */
  void (*release_stream)(int32_t device, void* stream, int32_t destroy);
  hf_status (*synchronise)(void* stream, hf_error* error);

  /* Creates an event at the present end of the stream. */
  hf_status (*record_event)(void* stream, void** event, hf_error* error);
  hf_status (*wait_for_event)(void* stream, void* event, hf_error* error);
  hf_status (*poll_event)(void* event, int32_t block, int32_t* reached, hf_error* error);
  void (*release_event)(void* event);

  /* Nested, named spans for a profiler. */
  void (*begin_range)(const char* name);
  void (*end_range)(void);
} hf_driver;

/* ---- The descriptor ------------------------------------------------------------------------- */

typedef struct hf_plugin {
  uint32_t struct_size;
  uint16_t abi_major;
  uint16_t abi_minor;
  /* Must agree with the manifest; see HF_PLUGIN_IDENTITY. Lists are separated by spaces, and NULL
   * is the empty list. */
  const char* id;
  const char* version;
  const char* owned_namespace; /* where it may declare contracts; optional */
  const char* implements;      /* other namespaces that it has kernels for */
  const char* required_plugins;
  const char* cpu_features;

  const hf_contract* contracts;
  uint64_t contract_count;
  const hf_kernel* kernels;
  uint64_t kernel_count;
  const hf_converter* converters;
  uint64_t converter_count;
  const char* const* imports; /* operations for nested calls, resolved when the context is sealed */
  uint64_t import_count;

  /* Optional, as a pair. `create` runs on the loading thread, once for each builder, after the
   * tables have been accepted; if it fails, nothing is loaded. `destroy` runs on any thread, after
   * the context's last call. Keep all mutable state in the instance. */
  hf_status (*create)(void** instance, hf_error* error);
  void (*destroy)(void* instance);

  /* Optional. Called at a context's first device operand, and again after a failure, whose message
   * should say what is missing and how to get it. Vendor libraries are opened here, not before. */
  hf_status (*open_driver)(void* instance, const hf_driver** driver, hf_error* error);
} hf_plugin;

/* The first fields of an hf_plugin initialiser. hyperfold_add_plugin() in CMake defines the
 * HF_PLUGIN_* macros from the manifest. */
#define HF_PLUGIN_IDENTITY                                                                       \
  .struct_size = sizeof(hf_plugin), .abi_major = HF_ABI_MAJOR, .abi_minor = HF_PLUGIN_ABI_MINOR, \
  .id = HF_PLUGIN_ID, .version = HF_PLUGIN_VERSION, .owned_namespace = HF_PLUGIN_NAMESPACE,      \
  .implements = HF_PLUGIN_IMPLEMENTS, .required_plugins = HF_PLUGIN_REQUIRES,                    \
  .cpu_features = HF_PLUGIN_CPU_FEATURES

/* The one export. Called on any thread, any number of times. NULL reports a failure. */
__attribute__((visibility("default"))) const hf_plugin* hyperfold_plugin(void);

#ifdef __cplusplus
}
#endif

#endif /* HYPERFOLD_PLUGIN_H */
