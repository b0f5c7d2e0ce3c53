// A small Grappler plugin for the CPU. It turns each Relu of an image into a Relu6, unless the node must be preserved.
// docs/plugins.md says how to build it.
//
// It edits the GraphDef's bytes itself, so that it needs no protobuf library. A real plugin would use one.

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/experimental/grappler/grappler.h"

enum { GRAPH_NODE = 1, NODE_NAME = 1, NODE_OP = 2, PROPERTIES_SHAPE = 2, SHAPE_DIM = 2 };

typedef struct {
  const unsigned char *start, *end;
} Span;

typedef struct {
  size_t number;
  Span whole, content;
} Field;

static size_t length_of(Span span) { return (size_t)(span.end - span.start); }

static Span span_of(const TF_Buffer* buffer) {
  const unsigned char* start = buffer->data;
  return (Span){start, start + buffer->length};
}

static size_t take_varint(Span* rest) {
  size_t value = 0;
  for (int shift = 0;; shift += 7) {
    value |= (size_t)(*rest->start & 0x7f) << shift;
    if (*rest->start++ < 0x80) return value;
  }
}

static unsigned char* put_varint(unsigned char* out, size_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = (unsigned char)(value | 0x80);
  *out++ = (unsigned char)value;
  return out;
}

static unsigned char* put(unsigned char* out, Span span) {
  return (unsigned char*)memcpy(out, span.start, length_of(span)) + length_of(span);
}

// The host's messages are well formed, and these hold only varints and nested bytes.
static Field take_field(Span* rest) {
  const unsigned char* start = rest->start;
  size_t key = take_varint(rest), value = take_varint(rest);
  Span content = {rest->start, rest->start + ((key & 7) == 2 ? value : 0)};
  rest->start = content.end;
  return (Field){key >> 3, {start, content.end}, content};
}

static Field find(Span message, size_t number) {
  while (message.start < message.end) {
    Field field = take_field(&message);
    if (field.number == number) return field;
  }
  return (Field){0, message, message};
}

static bool is(Span span, const char* text, size_t length) {
  return length_of(span) == length && !memcmp(span.start, text, length);
}

static bool is_preserved(const TF_GrapplerItem* item, Span name, TF_Status* status) {
  int count;
  size_t bytes;
  TF_GetNodesToPreserveListSize(item, &count, &bytes, status);
  char **names = calloc(count + 1, sizeof *names), *storage = malloc(bytes + 1);
  size_t* lengths = calloc(count + 1, sizeof *lengths);
  TF_GetNodesToPreserveList(item, names, lengths, count, storage, bytes, status);
  bool found = false;
  // The names have no terminator.
  for (int i = 0; i < count; i++) found |= is(name, names[i], lengths[i]);
  free(names), free(lengths), free(storage);
  return found;
}

static int rank_of(TF_GraphProperties* properties, Span name, TF_Status* status) {
  char* text = memcpy(calloc(length_of(name) + 1, 1), name.start, length_of(name));
  TF_Buffer* output = TF_NewBuffer();
  TF_GetOutputPropertiesList(properties, text, &output, 1, status);
  int rank = 0;
  for (Span shape = find(span_of(output), PROPERTIES_SHAPE).content; shape.start < shape.end;)
    rank += take_field(&shape).number == SHAPE_DIM;
  TF_DeleteBuffer(output);
  free(text);
  return rank;
}

static void release(void* data, size_t length) { (void)length, free(data); }

static void optimize(void* state, const TF_Buffer* graph, const TF_GrapplerItem* item, TF_Buffer* result,
                     TF_Status* status) {
  (void)state;
  TF_GraphProperties* properties = TF_NewGraphProperties(item);
  TF_InferStatically(properties, /*assume_valid_feeds=*/1, 0, 0, 0, status);
  // A node grows by two bytes at most, and has more than that.
  unsigned char *start = malloc(2 * graph->length + 1), *out = start;
  int changed = 0;
  for (Span rest = span_of(graph); rest.start < rest.end && TF_GetCode(status) == TF_OK;) {
    Field field = take_field(&rest);
    Span node = field.number == GRAPH_NODE ? field.content : (Span){rest.start, rest.start};
    Span name = find(node, NODE_NAME).content;
    Field op = find(node, NODE_OP);
    if (!is(op.content, "Relu", 4) || rank_of(properties, name, status) != 4 || is_preserved(item, name, status)) {
      out = put(out, field.whole);
      continue;
    }
    static const unsigned char RELU6[] = {NODE_OP << 3 | 2, 5, 'R', 'e', 'l', 'u', '6'};
    out = put_varint(put_varint(out, GRAPH_NODE << 3 | 2), length_of(node) + 1);
    out = put(out, (Span){node.start, op.whole.start});
    out = put(out, (Span){RELU6, RELU6 + sizeof RELU6});
    out = put(out, (Span){op.whole.end, node.end});
    changed++;
  }
  TF_DeleteGraphProperties(properties);
  // The host frees the bytes, also after an error.
  *result = (TF_Buffer){start, (size_t)(out - start), release};
  if (!changed && TF_GetCode(status) == TF_OK) TF_SetStatus(status, TF_ABORTED, "nothing to do");
}

void TF_InitGraph(TP_OptimizerRegistrationParams* params, TF_Status* status) {
  (void)status;
  params->struct_size = TP_OPTIMIZER_REGISTRATION_PARAMS_STRUCT_SIZE;
  params->device_type = "CPU";
  params->optimizer_configs->struct_size = TP_OPTIMIZER_CONFIGS_STRUCT_SIZE;
  // Else TensorFlow would fuse the Relu into its convolution before we see it.
  params->optimizer_configs->remapping = TF_TriState_Off;
  params->optimizer->struct_size = TP_OPTIMIZER_STRUCT_SIZE;
  params->optimizer->optimize_func = optimize;
}
