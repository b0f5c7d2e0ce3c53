// A plugin that needs no TensorFlow header. It returns the file RESULT, or else its input.
// INIT and OPTIMIZE are statements that the tests put in.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct { const void* data; size_t length; void (*free)(void*, size_t); } Buffer;
typedef struct { size_t size; void *ext, *create, *optimize, *destroy; } Optimizer;
typedef struct { size_t size; void* ext; int toggles[40]; } Configs;
typedef struct { size_t size; void* ext; int version[3]; const char* device; Configs* configs; Optimizer* optimizer; } Params;

void TF_SetStatus(void*, int, const char*), TF_SetPayload(void*, const char*, const char*), TF_DeleteBuffer(Buffer*);
void TF_SetStatusFromIOError(void*, int, const char*), TF_DeleteStatus(void*), TF_OnlyInTensorFlow(void);
void TF_ForEachPayload(void*, void (*)(const char*, const char*, void*), void*);
void TF_GetFetchNodesList(void*, char**, size_t*, int, void*, size_t, void*), TF_InferStatically(void*, char, char, char, char, void*);
void TF_GetInputPropertiesList(void*, const char*, Buffer**, int, void*), TF_LookUpOpDef(void*, const char*, Buffer*, void*);
void TF_GetOutputPropertiesListSize(void*, const char*, int*, void*);
void *TF_NewStatus(void), *TF_NewGraphProperties(void*), *TF_NewFunctionLibraryDefinition(Buffer*, void*);
Buffer *TF_NewBuffer(void), *TF_NewBufferFromString(const void*, size_t), TF_GetBuffer(Buffer*);
const char* TF_Message(void*);
int TF_GetCode(void*);
extern int TF_DataOnlyInTensorFlow;

void print_payload(const char* key, const char* value, void* prefix) { printf("%s%s=%s\n", (char*)prefix, key, value); }
void* create(void) { return puts("created"), "state"; }
void destroy(void* state) { printf("destroyed %s\n", (char*)state); }

static void optimize(void* state, Buffer* in, void* item, Buffer* out, void* status) {
  OPTIMIZE;
#ifdef RESULT
  static char bytes[1 << 16];
  *out = (Buffer){bytes, fread(bytes, 1, sizeof bytes, fopen(RESULT, "rb")), NULL};
#else
  *out = TF_GetBuffer(TF_NewBufferFromString(in->data, in->length));
#endif
}

void TF_InitGraph(Params* params, void* status) {
  params->device = "GPU";
  params->optimizer->optimize = optimize;
  INIT;
}
