/* Holds the models of a group back until every one of them has room. */
#include "serve/placement/placement.h"

static bool has_room(const placement *p, const char *model) {
    PLACEMENT_EACH_CLAIM(c, p)
        if (!strcmp(c->model, model)) return true;
    return false;
}

static tufa_status *permit(const placement *p, placement_claim *c) {
    const placement_rule *group = placement_group_of(p, c->model);
    for (size_t i = 0; group && i < group->model_count; i++)
        if (!has_room(p, group->models[i]))
            return status_new(TUFA_FAILED_PRECONDITION, "model \"%s\" of its group has no room yet",
                              group->models[i]);
    return NULL;
}

const placement_plugin plugin_group = {"group", .permit = permit};
