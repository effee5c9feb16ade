#include "import/replicas.h"

const str *replicas_cluster_of(const df_node *node) {
    const str *name = source_attr_value(node->source_attrs, "_tpu_replicate", ATTR_STRING);
    return name ? name : source_attr_value(node->source_attrs, "_replication_info", ATTR_STRING);
}

static bool is_op(const df_node *node, const char *name) {
    return node->source && !strcmp(node->source->op->name, name);
}

static int64_t replica_count(const df_node *node) {
    const int64_t *count = source_attr_value(node->source_attrs, "num_replicas", ATTR_INT);
    return count ? *count : 1;
}

/* A TPUReplicatedInput forwards, so its output for a replica is that replica's input. */
static df_edge edge_for(df_edge edge, int replica) {
    if (!replica) return edge;
    if (replica <= edge.node->other_replica_count)
        edge.node = &edge.node->other_replicas[replica - 1];
    else if (edge.index == 0 && is_op(edge.node, "TPUReplicatedInput")) edge.index = replica;
    return edge;
}

static tufa_status *make_copies(df_graph *g, df_node *node, int64_t count, int64_t *edges_left) {
    if (count > LIMIT_OP_RESULTS || (*edges_left -= count * (1 + (int64_t)node->in.count)) < 0)
        return status_new(TUFA_RESOURCE_EXHAUSTED, "replicas expand to over %d nodes", LIMIT_OPS);
    df_node *copies;
    TRY_NEW(copies, g->arena, count - 1);
    for (int i = 1; i < count; i++) {
        copies[i - 1] = *node;
        copies[i - 1].replica = i;
        copies[i - 1].in = (df_edges){0};
        TRY(LIST_PUSH(g->arena, &g->nodes, &copies[i - 1]));
    }
    node->other_replicas = copies;
    node->other_replica_count = (int)count - 1;
    return NULL;
}

/* A node outside the computation waits for every replica, and an output takes each one's value. */
static tufa_status *connect_outside(df_graph *g, df_node *node) {
    df_edges before = node->in;
    bool is_output = is_op(node, "TPUReplicatedOutput");
    node->in = (df_edges){0};
    LIST_EACH(edge, &before) {
        int others = is_output || edge->index == CONTROL_EDGE ? edge->node->other_replica_count : 0;
        REQUIRE(!is_output || edge->index == CONTROL_EDGE || others == replica_count(node) - 1,
                "its input is not computed by %" PRId64 " replicas", replica_count(node));
        for (int i = 0; i <= others; i++) TRY(df_connect(g, node, edge_for(*edge, i)));
    }
    return NULL;
}

static tufa_status *connect_copies(df_graph *g, df_node *node) {
    if (!node->other_replica_count) return df_blame(node, connect_outside(g, node));
    for (int i = 0; i < node->other_replica_count; i++)
        LIST_EACH(edge, &node->in)
            TRY(df_connect(g, &node->other_replicas[i], edge_for(*edge, i + 1)));
    return NULL;
}

tufa_status *replicas_expand(df_graph *g) {
    map clusters = {0}; /* by name, to their TPUReplicateMetadata */
    bool has_replicas = false;
    LIST_EACH(node, &g->nodes) {
        if (!(*node)->source->op->structural || replica_count(*node) <= 1) continue;
        has_replicas = true;
        if (is_op(*node, "TPUReplicateMetadata") && replicas_cluster_of(*node))
            TRY(map_put(&clusters, g->arena, *replicas_cluster_of(*node), *node));
    }
    if (!has_replicas) return NULL;
    size_t originals = g->nodes.count;
    int64_t edges_left = LIMIT_OPS;
    for (size_t i = 0; i < originals; i++) {
        const str *name = replicas_cluster_of(g->nodes.items[i]);
        const df_node *metadata = name ? map_get(&clusters, *name) : NULL;
        if (metadata) TRY(make_copies(g, g->nodes.items[i], replica_count(metadata), &edges_left));
    }
    for (size_t i = 0; i < originals; i++) TRY(connect_copies(g, g->nodes.items[i]));
    return connect_outside(g, g->body.end);
}
