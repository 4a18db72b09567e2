/* A vendor's plug-in that knows only its own release's header. Every later host must run it. */
#include <hyperfold/plugin.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(table) (sizeof(table) / sizeof((table)[0]))
#define FORMAT(kind, access, layout) {sizeof(hf_format), kind, access, HF_FLOAT64, layout, 0}

enum { MOST_COEFFICIENTS = 8 };

/* ---- veteran.polynomial: prepare, assess, scratch, a converter and nested calls ---------------
 */

static hf_request product_of(const hf_view* views) {
  return (hf_request){.struct_size = sizeof(hf_request),
                      .import = 0,
                      .views = views,
                      .view_count = 3,
                      .batch_count = 1,
                      .batch_total = 1};
}

static hf_status assess_polynomial(const hf_call* call, hf_assessment* assessment) {
  if (call->attributes[0].item_count > MOST_COEFFICIENTS) {
    return hf_fail(call->error, HF_UNSUPPORTED, "it takes at most 8 coefficients");
  }
  const int64_t n = call->views[0].extents[0];
  assessment->scratch_bytes = n * n * (int64_t)sizeof(double);
  if ((call->flags & HF_ASSESS_CHILDREN) == 0) {
    return HF_OK;
  }
  const hf_view views[] = {call->views[0], call->views[1], call->views[1]};
  const hf_request request = product_of(views);
  hf_assessment nested = {.struct_size = sizeof(hf_assessment)};
  return call->host->assess(call, &request, &nested);
}

static hf_status widen_integers(const hf_call* call) {
  const hf_view* source = &call->views[0];
  const hf_view* target = &call->views[1];
  if (source->rank > 1) {
    return hf_fail(call->error, HF_UNSUPPORTED, "it converts only vectors");
  }
  for (int64_t item = 0; item < call->batch_count; ++item) {
    const int64_t* from = (const int64_t*)source->data + item * source->batch_stride;
    double* to = (double*)target->data + item * target->batch_stride;
    for (int64_t i = 0; i < (source->rank == 0 ? 1 : source->extents[0]); ++i) {
      to[i * target->strides[0]] = (double)from[i * source->strides[0]];
    }
  }
  return HF_OK;
}

/* The state is the coefficients, scaled. */
static hf_status prepare_polynomial(const hf_call* call, void** state) {
  const hf_value* given = &call->attributes[0];
  double* coefficients = calloc(MOST_COEFFICIENTS, sizeof(double));
  if (coefficients == NULL) {
    return hf_fail(call->error, HF_OUT_OF_MEMORY, "no room for the coefficients");
  }
  const hf_view source = {.data = (void*)given->items,
                          .dtype = HF_INT64,
                          .rank = 1,
                          .extents = {given->item_count},
                          .strides = {1}};
  hf_view target = source;
  target.data = coefficients;
  target.dtype = HF_FLOAT64;
  const hf_status status = call->host->convert(call, &source, &target, 1);
  if (status != HF_OK) {
    free(coefficients);
    return status;
  }
  for (int64_t i = 0; i < given->item_count; ++i) {
    coefficients[i] *= call->attributes[1].real;
  }
  *state = coefficients;
  return HF_OK;
}

static void release_state(void* instance, void* state) {
  (void)instance;
  free(state);
}

/* Horner's rule, from the highest power. */
static hf_status run_polynomial(const hf_call* call) {
  const int64_t n = call->views[0].extents[0];
  const uint64_t bytes = (uint64_t)(n * n) * sizeof(double);
  const double* coefficients = call->state;
  double* result = call->views[1].data;
  hf_view views[] = {call->views[0], call->views[1], call->views[1]};
  hf_status status = call->host->acquire_scratch(call, HF_PAGEABLE_HOST, bytes, &views[1].data);
  if (status != HF_OK) {
    return status;
  }
  memset(result, 0, bytes);
  for (int64_t power = 0; power < call->attributes[0].item_count && status == HF_OK; ++power) {
    memcpy(views[1].data, result, bytes);
    const hf_request request = product_of(views);
    status = call->host->check_cancelled(call);
    status = status == HF_OK ? call->host->run(call, &request) : status;
    for (int64_t i = 0; i < n; ++i) {
      result[i * (n + 1)] += coefficients[power];
    }
  }
  call->host->release_scratch(call, views[1].data);
  return status;
}

/* ---- veteran.harmonic_means: infer, whole batches, strides, threads and failures --------------
 */

static hf_status infer_means(const hf_inference* inference) {
  const int64_t window = inference->attributes[0].integer;
  if (window < 1 || window > inference->views[0].extents[0]) {
    return hf_fail(inference->error, HF_INVALID_VALUE, "the window does not fit");
  }
  inference->views[1].extents[0] = inference->views[0].extents[0] - window + 1;
  return HF_OK;
}

static double element(const hf_view* view, int64_t item, int64_t i) {
  return ((const double*)view->data)[item * view->batch_stride + i * view->strides[0]];
}

static hf_status means_of_item(const hf_call* call, int64_t item, void* data) {
  const int64_t window = *(const int64_t*)data;
  const hf_view* means = &call->views[1];
  for (int64_t first = 0; first < means->extents[0]; ++first) {
    double sum = 0;
    for (int64_t i = first; i < first + window; ++i) {
      sum += 1 / element(&call->views[0], item, i);
    }
    ((double*)means->data)[item * means->batch_stride + first * means->strides[0]] =
        (double)window / sum;
  }
  return HF_OK;
}

static hf_status run_means(const hf_call* call) {
  for (int64_t item = 0; item < call->batch_count; ++item) {
    for (int64_t i = 0; i < call->views[0].extents[0]; ++i) {
      if (element(&call->views[0], item, i) == 0) {
        call->error->batch_index = item;
        call->error->pivot = i;
        return hf_fail(call->error, HF_NUMERICAL_FAILURE, "an element is zero");
      }
    }
  }
  int64_t window = call->attributes[0].integer;
  return call->host->parallel_for(call, call->batch_count, means_of_item, &window);
}

/* ---- veteran.offset: no declared contract, an instance, a read and a read-write output --------
 */

static hf_status create(void** instance, hf_error* error) {
  double* step = malloc(sizeof(double));
  if (step == NULL) {
    return hf_fail(error, HF_OUT_OF_MEMORY, "no room for the instance");
  }
  *step = 100;
  *instance = step;
  return HF_OK;
}

static hf_status run_offset(const hf_call* call) {
  double steps = 0;
  const hf_status status = call->host->read(call, &call->views[0], &steps);
  for (int64_t i = 0; i < call->views[1].extents[0] && status == HF_OK; ++i) {
    ((double*)call->views[1].data)[i] += steps * *(const double*)call->instance;
  }
  return status;
}

/* ---- hyperfold.trace: a built-in contract, a kernel's data and a column-major format ----------
 */

static hf_status assess_trace(const hf_call* call, hf_assessment* assessment) {
  (void)assessment;
  if (call->views[0].extents[0] != *(const int64_t*)call->data || call->attributes[0].integer < 0) {
    return hf_fail(call->error, HF_UNSUPPORTED, "it takes upper diagonals of three rows");
  }
  return HF_OK;
}

static hf_status run_trace(const hf_call* call) {
  const hf_view* a = &call->views[0];
  double sum = 0;
  for (int64_t i = 0, j = call->attributes[0].integer; i < a->extents[0] && j < a->extents[1];
       ++i, ++j) {
    sum += ((const double*)a->data)[i + j * a->extents[0]];
  }
  *(double*)call->views[1].data = sum;
  return HF_OK;
}

/* ---- Programs of one call: their encoding, their operations and notes -------------------------
 */

enum { MOST_VIEWS = 4, MOST_BUFFERS = 8, MOST_ATTRIBUTES = 4, ACTION_CALL = 0 };

/* The one step. Until it runs, each view's data is left out. */
typedef struct step {
  hf_view views[MOST_VIEWS];
  int64_t operands[MOST_VIEWS];
  int64_t offsets[MOST_VIEWS];
  hf_value attributes[MOST_ATTRIBUTES];
  hf_request request;
} step;

static int64_t take(const int64_t** words) { return *(*words)++; }

static void skip_list(const int64_t** words) { *words += 1 + **words; }

static void skip_string(const int64_t** words) { *words += 1 + (**words + 7) / 8; }

static uint32_t take_list(const int64_t** words, int64_t* items) {
  const int64_t count = take(words);
  memcpy(items, *words, (size_t)count * sizeof(int64_t));
  *words += count;
  return (uint32_t)count;
}

/* Reads up to the blocks. A buffer that is no operand gets -1. */
static int read_operands(const int64_t** words, int64_t* operand_of) {
  if (take(words) != 1) {
    return 0;
  }
  skip_string(words);
  for (int64_t operations = take(words); operations > 0; --operations) {
    skip_string(words);
  }
  const int64_t buffers = take(words);
  if (buffers > MOST_BUFFERS) {
    return 0;
  }
  for (int64_t buffer = 0; buffer < buffers; ++buffer) {
    operand_of[buffer] = -1;
    *words += 5; /* storage, dtype, size, block and parent */
    skip_list(words);
  }
  for (int64_t operand = 0, count = take(words); operand < count; ++operand) {
    skip_string(words);
    operand_of[take(words)] = operand;
    skip_list(words);
  }
  take(words); /* input_count */
  return 1;
}

static int read_step(const int64_t* words, step* only) {
  int64_t operand_of[MOST_BUFFERS];
  if (!read_operands(&words, operand_of) || words[0] != 1 || words[1] != 1 ||
      words[2] != ACTION_CALL || words[4] > MOST_VIEWS) {
    return 0;
  }
  only->request = (hf_request){.struct_size = sizeof(hf_request),
                               .import = HF_PROGRAM_OPERATION | (uint32_t)words[3],
                               .view_count = (uint64_t)words[4],
                               .attributes = only->attributes};
  words += 5;
  for (uint64_t i = 0; i < only->request.view_count; ++i) {
    hf_view* view = &only->views[i];
    only->operands[i] = operand_of[take(&words)];
    view->dtype = (hf_dtype)take(&words);
    only->offsets[i] = take(&words);
    if (only->operands[i] < 0 || view->dtype != HF_FLOAT64 || *words > HF_MAX_CORE_RANK) {
      return 0;
    }
    view->rank = take_list(&words, view->extents);
    take_list(&words, view->strides);
    take(&words); /* conjugated */
  }
  take(&words); /* input_count */
  only->request.attribute_count = (uint64_t)take(&words);
  for (uint64_t i = 0; i < only->request.attribute_count; ++i) {
    if (i == MOST_ATTRIBUTES || words[2] != 0) {
      return 0;
    }
    only->attributes[i].integer = words[0];
    memcpy(&only->attributes[i].real, &words[1], sizeof(double));
    words += 3;
  }
  return 1;
}

static hf_status prepare_program(const hf_call* call, void** state) {
  step* only = calloc(1, sizeof(step));
  if (only == NULL) {
    return hf_fail(call->error, HF_OUT_OF_MEMORY, "no room for the step");
  }
  if (!read_step(call->attributes[0].items, only)) {
    free(only);
    return hf_fail(call->error, HF_UNSUPPORTED, "it takes one call on the operands, in float64");
  }
  *state = only;
  return HF_OK;
}

static hf_status assess_program(const hf_call* call, hf_assessment* assessment) {
  (void)assessment;
  call->host->note(call, "handed on whole");
  return HF_OK;
}

static hf_status run_program(const hf_call* call) {
  step only = *(const step*)call->state;
  for (uint64_t i = 0; i < only.request.view_count; ++i) {
    const hf_view* operand = &call->views[only.operands[i]];
    only.views[i].data = (double*)operand->data + only.offsets[i];
    only.views[i].batch_stride = operand->batch_stride;
  }
  only.request.views = only.views;
  only.request.batch_count = call->batch_count;
  only.request.batch_total = call->batch_total;
  return call->host->run(call, &only.request);
}

/* ---- The tables -------------------------------------------------------------------------------
 */

static const hf_operand polynomial_operands[] = {
    {sizeof(hf_operand), HF_MATRIX, HF_READ, HF_RULE_COMMON, "a", "n,n"},
    {sizeof(hf_operand), HF_MATRIX, HF_WRITE, HF_RULE_COMMON, "value", "n,n"}};
static const int64_t one[] = {1};
static const hf_attribute polynomial_attributes[] = {
    {sizeof(hf_attribute), HF_INTEGERS, "coefficients", {.items = one, .item_count = 1}},
    {sizeof(hf_attribute), HF_REAL, "scale", {.real = 1}}};

static const hf_operand means_operands[] = {
    {sizeof(hf_operand), HF_VECTOR, HF_READ, HF_RULE_COMMON, "x", "n"},
    {sizeof(hf_operand), HF_VECTOR, HF_WRITE, HF_RULE_COMMON, "means", "m"}};
static const hf_attribute means_attributes[] = {
    {sizeof(hf_attribute), HF_INTEGER, "window", {.integer = 2}}};
static const hf_requirement means_requirements[] = {{.struct_size = sizeof(hf_requirement),
                                                     .kind = HF_REQUIRE_NONZERO,
                                                     .operands = 1,
                                                     .purpose = HF_FOR_DEFINED_RESULT,
                                                     .enforcement = HF_CHECKED,
                                                     .note = "each element is inverted"}};

static const hf_contract contracts[] = {{.struct_size = sizeof(hf_contract),
                                         .operation = "veteran.polynomial@1",
                                         .operands = polynomial_operands,
                                         .operand_count = COUNT(polynomial_operands),
                                         .attributes = polynomial_attributes,
                                         .attribute_count = COUNT(polynomial_attributes)},
                                        {.struct_size = sizeof(hf_contract),
                                         .flags = HF_WIDEN_HALVES | HF_INTERNAL,
                                         .operation = "veteran.harmonic_means",
                                         .operands = means_operands,
                                         .operand_count = COUNT(means_operands),
                                         .attributes = means_attributes,
                                         .attribute_count = COUNT(means_attributes),
                                         .infer = infer_means,
                                         .requirements = means_requirements,
                                         .requirement_count = COUNT(means_requirements),
                                         .note = "over a sliding window"}};

static const hf_parameter horner_parameters[] = {{.struct_size = sizeof(hf_parameter),
                                                  .name = "most",
                                                  .description = "coefficients",
                                                  .number = MOST_COEFFICIENTS}};
static const hf_algorithm horner = {.struct_size = sizeof(hf_algorithm),
                                    .stability = HF_CONDITIONALLY_STABLE,
                                    .precision = HF_PRECISION_NATIVE,
                                    .reduction_order = HF_ORDER_LIBRARY_DEFINED,
                                    .work = "8*n^3",
                                    .space = "n^2",
                                    .note = "a product for each power",
                                    .parameters = horner_parameters,
                                    .parameter_count = COUNT(horner_parameters)};

static const hf_format polynomial_formats[] = {FORMAT(HF_MATRIX, HF_READ, HF_ROW_MAJOR),
                                               FORMAT(HF_MATRIX, HF_WRITE, HF_ROW_MAJOR)};
static const hf_format means_formats[] = {FORMAT(HF_VECTOR, HF_READ, HF_STRIDED),
                                          FORMAT(HF_VECTOR, HF_WRITE, HF_STRIDED)};
static const hf_format offset_formats[] = {FORMAT(HF_SCALAR, HF_READ, HF_ROW_MAJOR),
                                           FORMAT(HF_VECTOR, HF_READ_WRITE, HF_ROW_MAJOR)};
static const hf_format trace_formats[] = {FORMAT(HF_MATRIX, HF_READ, HF_COLUMN_MAJOR),
                                          FORMAT(HF_SCALAR, HF_WRITE, HF_ROW_MAJOR)};
static int64_t trace_rows = 3;

static const hf_kernel kernels[] = {{.struct_size = sizeof(hf_kernel),
                                     .operation = "veteran.polynomial",
                                     .name = "Horner",
                                     .formats = polynomial_formats,
                                     .format_count = COUNT(polynomial_formats),
                                     .run = run_polynomial,
                                     .assess = assess_polynomial,
                                     .prepare = prepare_polynomial,
                                     .release = release_state,
                                     .algorithm = &horner},
                                    {.struct_size = sizeof(hf_kernel),
                                     .flags = HF_TAKES_BATCHES,
                                     .operation = "veteran.harmonic_means",
                                     .name = "windows",
                                     .formats = means_formats,
                                     .format_count = COUNT(means_formats),
                                     .compute_dtype = HF_FLOAT64,
                                     .run = run_means},
                                    {.struct_size = sizeof(hf_kernel),
                                     .operation = "veteran.offset",
                                     .name = "steps",
                                     .formats = offset_formats,
                                     .format_count = COUNT(offset_formats),
                                     .run = run_offset},
                                    {.struct_size = sizeof(hf_kernel),
                                     .operation = "hyperfold.trace@1",
                                     .name = "three rows",
                                     .backend = HF_CPU_SIMD,
                                     .rank = 1,
                                     .formats = trace_formats,
                                     .format_count = COUNT(trace_formats),
                                     .run = run_trace,
                                     .assess = assess_trace,
                                     .data = &trace_rows},
                                    {.struct_size = sizeof(hf_kernel),
                                     .flags = HF_RUNS_PROGRAMS | HF_TAKES_BATCHES,
                                     .name = "one call",
                                     .run = run_program,
                                     .assess = assess_program,
                                     .prepare = prepare_program,
                                     .release = release_state}};

static const hf_converter converters[] = {{.struct_size = sizeof(hf_converter),
                                           .source_dtype = HF_INT64,
                                           .target_dtype = HF_FLOAT64,
                                           .run = widen_integers}};
static const char* const imports[] = {"hyperfold.matmul@1"};

const hf_plugin* hyperfold_plugin(void) {
  static const hf_plugin plugin = {.struct_size = sizeof(hf_plugin),
                                   .abi_major = HF_ABI_MAJOR,
                                   .abi_minor = HF_ABI_MINOR,
                                   .id = "veteran",
                                   .version = "1.0",
                                   .owned_namespace = "veteran",
                                   .implements = "hyperfold",
                                   .required_plugins = "operations",
                                   .contracts = contracts,
                                   .contract_count = COUNT(contracts),
                                   .kernels = kernels,
                                   .kernel_count = COUNT(kernels),
                                   .converters = converters,
                                   .converter_count = COUNT(converters),
                                   .imports = imports,
                                   .import_count = COUNT(imports),
                                   .create = create,
                                   .destroy = free};
  return &plugin;
}
