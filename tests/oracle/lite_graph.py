"""Writes .tflite files op by op, which is far quicker than the converter and reaches every form.

    g = LiteGraph()
    g.op("ADD", g.input(x, (0.5, 3)), g.const(y, (0.1, 0)), quant=(0.7, 0), Add={})
    g.check()

A `quant` is (scale, zero point), or (scales, zero points, axis). Options are named by their table.
"""

import flatbuffers
import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from .arrays import as_array
from .lite import check_lite


def make(table, **fields):
    """An object of the schema. Fields are given in snake case."""
    made = getattr(schema, f"{table}T")()
    for name, value in fields.items():
        first, *rest = name.split("_")
        name = first + "".join(word.title() for word in rest)
        assert hasattr(made, name), f"{table} has no field {name}"
        setattr(made, name, value)
    return made


def type_number(dtype):
    name = "string" if np.dtype(dtype) == object else np.dtype(dtype).name
    return getattr(schema.TensorType, name.upper())


def _stored(array):
    if array.dtype != object:
        return array.tobytes()
    ends = np.cumsum([4 * array.size + 8, *map(len, array.flat)])
    return np.array([array.size, *ends], np.int32).tobytes() + b"".join(array.flat)


class LiteGraph:
    """A subgraph. The first one made stands for the model; `subgraph` adds others."""

    def __init__(self, model=None):
        self.model = model or make(
            "Model", version=3, operator_codes=[], subgraphs=[], buffers=[make("Buffer")]
        )
        self.index = len(self.model.subgraphs)
        self.graph = make("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.graph)
        self.feeds, self.dtypes = {}, []

    def subgraph(self):
        return LiteGraph(self.model)

    def tensor(self, dtype, shape=(), quant=None, name="tensor", **fields):
        index = len(self.graph.tensors)
        if quant:
            scale, zero_point, axis = (*quant, 0)[:3]
            fields["quantization"] = make(
                "QuantizationParameters",
                scale=np.float32(scale).ravel(),
                zero_point=np.broadcast_to(np.int64(zero_point), np.size(scale)).copy(),
                quantized_dimension=axis,
            )
        fields = {"type": type_number(dtype), "name": f"{name} {self.index}.{index}"} | fields
        self.graph.tensors.append(make("Tensor", shape=list(shape), **fields))
        self.dtypes.append(dtype)
        return index

    def name(self, index):
        return self.graph.tensors[index].name

    def input(self, value, quant=None):
        array = as_array(value)
        index = self.tensor(array.dtype, array.shape, quant, "input")
        self.graph.inputs.append(index)
        self.feeds[self.name(index)] = array
        return index

    def const(self, value, quant=None, shape=None, **fields):
        array = as_array(value)
        self.model.buffers.append(make("Buffer", data=np.frombuffer(_stored(array), np.uint8)))
        fields["buffer"] = len(self.model.buffers) - 1
        return self.tensor(array.dtype, shape or array.shape, quant, "const", **fields)

    def sparse(self, dense, block):
        """A constant stored as rows of 1 x `block` blocks, leaving out those that are zero."""
        blocks = dense.reshape(len(dense), -1, block)
        kept = blocks.any(-1)

        def vector(field, values):
            return {field: make("Uint16Vector", values=np.uint16(values)), f"{field}_type": 2}

        rows = vector("array_segments", np.cumsum([0, *kept.sum(1)])) | vector(
            "array_indices", kept.nonzero()[1]
        )
        levels = [{"dense_size": len(dense)}, {"format": 1} | rows, {"dense_size": block}][
            : 2 + (block > 1)
        ]
        sparsity = make(
            "SparsityParameters",
            traversal_order=list(range(len(levels))),
            block_map=[1] * (block > 1),
            dim_metadata=[make("DimensionMetadata", **level) for level in levels],
        )
        return self.const(blocks[kept], shape=dense.shape, sparsity=sparsity)

    def state(self, shape, dtype=np.float32, quant=None):
        return self.tensor(dtype, shape, quant, "state", is_variable=True)

    def _operand(self, operand):
        """A tensor is its index, and None is left out. An array or a list becomes a constant."""
        if operand is None:
            return -1
        return operand if type(operand) is int else self.const(operand)

    def op(self, name, *operands, out=None, quant=None, shape=(), fetch=True, **keywords):
        """`out` is the result's dtype, by default the first operand's, or a list of dtypes."""
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        custom = name if code == schema.BuiltinOperator.CUSTOM else None
        self.model.operatorCodes.append(
            make(
                "OperatorCode",
                builtin_code=code,
                deprecated_builtin_code=min(code, 127),
                custom_code=custom,
                version=2 if name == "BROADCAST_TO" else 1,  # LiteRT has no version 1 of it
            )
        )
        inputs = [self._operand(operand) for operand in operands]
        dtypes = out if isinstance(out, list) else [out or self.dtypes[inputs[0]]]
        outputs = [self.tensor(dtype, shape, quant, name) for dtype in dtypes]
        for table in [keyword for keyword in keywords if keyword[0].isupper()]:
            keywords["builtin_options"] = make(f"{table}Options", **keywords.pop(table))
            keywords["builtin_options_type"] = getattr(schema.BuiltinOptions, f"{table}Options")
        keywords["opcode_index"] = len(self.model.operatorCodes) - 1
        self.graph.operators.append(make("Operator", inputs=inputs, outputs=outputs, **keywords))
        self.graph.outputs += outputs if fetch else []
        return outputs if isinstance(out, list) else outputs[0]

    def handle(self, name, **options):
        handle = self.op(name, out=np.int32, shape=[1], fetch=False, **options)
        self.graph.tensors[handle].type = schema.TensorType.RESOURCE
        return handle

    def file(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def check(self, **keywords):
        return check_lite(self.file(), self.feeds, **keywords)
