/* script [COMMAND ARGUMENT]...
 *
 * Does to one graph and one session what its words say. tests/oracle/script.py writes them. */
#include "graphs.h"

enum { MOST_ENDS = 256 };

static TF_Graph *g;
static TF_Session *session;
static const char *tags[8];
static int tag_count;
static TF_ImportGraphDefOptions *import_options;

/* Of the next run. */
static struct {
    TF_Output feeds[MOST_ENDS], fetches[MOST_ENDS];
    TF_Tensor *in[MOST_ENDS], *out[MOST_ENDS];
    const TF_Operation *targets[MOST_ENDS];
    int feed_count, fetch_count, target_count;
} next;

static TF_Buffer read_buffer(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END)) exit(1);
    size_t size = (size_t)ftell(file);
    void *data = malloc(size + 1);
    if (fseek(file, 0, SEEK_SET) || fread(data, 1, size, file) != size || fclose(file)) exit(1);
    return (TF_Buffer){data, size, NULL};
}

/* The file has the dtype, the rank and the dimensions as int64, and then the elements. Strings
 * have their sizes there, and then their bytes. */
static TF_Tensor *read_tensor(const char *path) {
    TF_Buffer file = read_buffer(path);
    const int64_t *head = file.data, *dims = head + 2, *body = dims + head[1];
    int64_t count = 1;
    for (int i = 0; i < head[1]; i++) count *= dims[i];
    TF_Tensor *t =
        head[0] == TF_STRING
            ? TF_AllocateTensor(TF_STRING, dims, (int)head[1], (size_t)count * sizeof(TF_TString))
            : new_tensor((TF_DataType)head[0], dims, (int)head[1], body);
    for (int64_t i = 0, at = 0; head[0] == TF_STRING && i < count; at += body[i++]) {
        TF_TString *element = (TF_TString *)TF_TensorData(t) + i;
        TF_TString_Init(element);
        TF_TString_Copy(element, (const char *)(body + count) + at, (size_t)body[i]);
    }
    free((void *)file.data);
    return t;
}

/* TF_AllocateTensor knows nothing of what is put in it. */
static void free_strings(TF_Tensor *t) {
    for (int64_t i = 0; TF_TensorType(t) == TF_STRING && i < TF_TensorElementCount(t); i++) {
        TF_TString *element = (TF_TString *)TF_TensorData(t) + i;
        TF_TString_Dealloc(element);
    }
}

static TF_Output find(char *name) {
    const char *index = strchr(name, ':');
    TF_Output found = named(g, strtok(name, ":"));
    if (!found.oper) fprintf(stderr, "there is no node %s\n", name), exit(1);
    found.index = index ? (int)strtol(index + 1, NULL, 10) : 0;
    return found;
}

static void load(const char *folder) {
    TF_SessionOptions *options = TF_NewSessionOptions();
    TF_Buffer *meta_graph = TF_NewBuffer();
    session =
        TF_LoadSessionFromSavedModel(options, NULL, folder, tags, tag_count, g, meta_graph, s);
    if (show_status("load", s)) write_buffer("meta_graph.pb", meta_graph);
    tag_count = 0;
    TF_DeleteBuffer(meta_graph);
    TF_DeleteSessionOptions(options);
}

static void import(const char *path) {
    TF_Buffer file = read_buffer(path);
    TF_GraphImportGraphDef(g, &file, import_options, s);
    show_status("import", s);
    free((void *)file.data);
    TF_DeleteImportGraphDefOptions(import_options);
    import_options = TF_NewImportGraphDefOptions();
}

/* A line for each operation, with its edges and shapes. */
static void walk(void) {
    size_t position = 0;
    for (TF_Operation *op; (op = TF_GraphNextOperation(g, &position)); putchar('\n')) {
        show_edges(op);
        for (int i = 0; i < TF_OperationNumOutputs(op); i++) show_shape(g, (TF_Output){op, i});
    }
}

static void run(const char *label) {
    if (!session) session = new_session(g);
    TF_SessionRun(session, NULL, next.feeds, next.in, next.feed_count, next.fetches, next.out,
                  next.fetch_count, next.targets, next.target_count, NULL, s);
    for (int i = 0; i < next.feed_count; i++) free_strings(next.in[i]);
    show_results(label, next.in, next.feed_count, next.out, next.fetch_count);
    next.feed_count = next.fetch_count = next.target_count = 0;
}

/* Of the first fetch, for the others. Each is then named "PREFIX_0", "PREFIX_1" and so on. */
static void add_gradients(const char *prefix) {
    TF_Output gradients[MOST_ENDS];
    int count = next.fetch_count - 1;
    next.fetch_count = 0;
    TF_AddGradientsWithPrefix(g, prefix, next.fetches, 1, next.fetches + 1, count, NULL, s,
                              gradients);
    if (!show_status(prefix, s)) return;
    for (int i = 0; i < count; i++) {
        char name[64];
        snprintf(name, sizeof name, "%s_%d", prefix, i);
        if (gradients[i].oper) OP(g, "Identity", name, gradients[i]);
        else OP(g, "ZerosLike", name, next.fetches[1 + i]);
    }
}

static void obey(const char *command, char *argument) {
#define IS(word) (!strcmp(command, word))
    if (IS("tag")) tags[tag_count++] = argument;
    else if (IS("load")) load(argument);
    else if (IS("prefix")) TF_ImportGraphDefOptionsSetPrefix(import_options, argument);
    else if (IS("import")) import(argument);
    else if (IS("walk")) walk(), write_graph(argument, g);
    else if (IS("value")) next.in[next.feed_count] = read_tensor(argument);
    else if (IS("feed")) next.feeds[next.feed_count++] = find(argument);
    else if (IS("fetch")) next.fetches[next.fetch_count++] = find(argument);
    else if (IS("target")) next.targets[next.target_count++] = find(argument).oper;
    else if (IS("gradients")) add_gradients(argument);
    else if (IS("run")) run(argument);
    else exit(2);
}

int main(int count, char **words) {
    s = TF_NewStatus();
    g = TF_NewGraph();
    import_options = TF_NewImportGraphDefOptions();
    for (int i = 1; i + 1 < count; i += 2) obey(words[i], words[i + 1]);
    TF_DeleteImportGraphDefOptions(import_options);
    TF_DeleteGraph(g);
    if (session) end_session(session);
    TF_DeleteStatus(s);
    return 0;
}
