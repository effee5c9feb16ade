#include "import/structural.h"

#include "ops/ops.h"

static const structural_op table[] = {
    {.names = "Placeholder PlaceholderV2", .role = ROLE_PLACEHOLDER},
    {.names = "NoOp", .role = ROLE_NOTHING},
    {.names = "RefIdentity", .role = ROLE_FORWARD},

    {.names = "Switch RefSwitch", .role = ROLE_SWITCH, .outputs = "output_false output_true"},
    {.names = "_SwitchN", .role = ROLE_SWITCH},
    {.names = "Merge RefMerge", .role = ROLE_MERGE, .outputs = "output value_index"},
    {.names = "ControlTrigger", .role = ROLE_TRIGGER},
    {.names = "Enter RefEnter", .role = ROLE_ENTER},
    {.names = "Exit RefExit", .role = ROLE_EXIT},
    {.names = "NextIteration RefNextIteration", .role = ROLE_NEXT_ITERATION},
    {.names = "LoopCond", .role = ROLE_LOOP_COND},

    {.names = "TPUReplicatedInput TPUReplicatedOutput XlaSharding", .role = ROLE_FORWARD},
    {.names = "TPUReplicateMetadata TPUCompilationResult ConfigureDistributedTPU "
              "ShutdownDistributedTPU",
     .role = ROLE_NOTHING},

    /* Batching and placement change how fast a function runs, not what it gives. */
    {.names = "BatchFunction", .role = ROLE_OP, .def = &op_call_function},
    {.names = "RemoteCall", .role = ROLE_OP, .def = &op_call_function, .inputs = NOT_THE_FIRST},
    {.names = "TPUPartitionedCall",
     .role = ROLE_OP,
     .def = &op_call_function,
     .inputs = NOT_THE_LAST},
};

const structural_op *structural_find(str name) {
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (str_find_word(table[i].names, name) >= 0) return &table[i];
    return NULL;
}
