"""Converts with tufa, and runs the file in real LiteRT."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.python.convert_phase import ConverterError

from .arrays import as_array
from .cli import tufa
from .compare import Comparison, noting
from .library import TufaError

_RESOLVERS = tf.lite.experimental.OpResolverType
KERNELS = {"XNNPACK": _RESOLVERS.AUTO, "built-in": _RESOLVERS.BUILTIN_WITHOUT_DEFAULT_DELEGATES}
_OP_NAMES = {v: k for k, v in vars(schema.BuiltinOperator).items() if not k.startswith("_")}


def _fed(x):
    """Of a lone object, LiteRT's Python would take the address for the string."""
    x = as_array(x)
    return np.array(x.item()) if x.dtype == object and not x.ndim else x


def _call(interpreter, runner, inputs):
    try:
        return runner(**{key: _fed(x) for key, x in inputs.items()})
    except ValueError as error:
        if "Invalid tensor size" not in str(error):
            raise
    # LiteRT's Python cannot hand over an output that turned out empty.
    return {
        key: np.empty(y["shape"], y["dtype"])
        if 0 in y["shape"]
        else interpreter.get_tensor(y["index"])
        for key, y in runner.get_output_details().items()
    }


@dataclass
class Converted:
    content: bytes
    report: str

    @property
    def model(self):
        """The file, as the objects of LiteRT's own schema."""
        return schema.ModelT.InitFromPackedBuf(self.content, 0)

    @property
    def ops(self):
        """The name of each op, subgraph by subgraph."""
        model = self.model
        codes = [
            c.customCode.decode() if c.customCode else _OP_NAMES[c.builtinCode]
            for c in model.operatorCodes or []
        ]
        return [codes[op.opcodeIndex] for g in model.subgraphs for op in g.operators or []]

    def interpreter(self, kernels="XNNPACK"):
        return tf.lite.Interpreter(
            model_content=self.content, experimental_op_resolver_type=KERNELS[kernels]
        )

    def run(self, calls, signature=None, kernels="XNNPACK"):
        """Each call is a dict of inputs, and gives a dict of outputs."""
        interpreter = self.interpreter(kernels)
        runner = interpreter.get_signature_runner(signature)
        results = [_call(interpreter, runner, call) for call in calls]
        return [{key: as_array(np.asarray(y)) for key, y in result.items()} for result in results]

    def check(self, calls, expected, signature=None, **comparison):
        """On both of LiteRT's sets of kernels."""
        for kernels in KERNELS:
            with noting(f"in LiteRT, on its {kernels} kernels"):
                Comparison(**comparison).check(self.run(calls, signature, kernels), expected)
        return self


def convert(path, *flags):
    """A refusal raises TufaError."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "model.tflite")
        done = tufa("convert", path, "--output", output, *flags, status=(0, 1))
        if done.returncode:
            raise TufaError(0, done.stderr.encode())
        return Converted(output.read_bytes(), done.stdout)


def frozen(function, *specs):
    """A graph of the function, with placeholders x0, x1 and so on; and its outputs' names."""
    with tf.Graph().as_default() as graph:
        inputs = [tf.compat.v1.placeholder(s.dtype, s.shape, f"x{i}") for i, s in enumerate(specs)]
        outputs = tf.nest.flatten(function(*inputs))
        names = [tf.identity(y, f"y{i}").name for i, y in enumerate(outputs)]
    return graph, names


def check_converted(function, *arrays, shapes=None, flags=(), **comparison):
    """Converts the graph that `function` builds, for these shapes or else the arrays' own, and
    compares LiteRT on the file with TensorFlow on the graph."""
    arrays = [as_array(x) for x in arrays]
    shapes = shapes or [x.shape for x in arrays]
    specs = [tf.TensorSpec(shape, x.dtype) for shape, x in zip(shapes, arrays, strict=True)]
    graph, names = frozen(function, *specs)
    inputs = {f"x{i}:0": x for i, x in enumerate(arrays)}
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.compat.v1.Session(graph=graph, config=config) as session:
        expected = session.run({name: name for name in names}, inputs)
    with tempfile.NamedTemporaryFile(suffix=".pb") as file:
        file.write(graph.as_graph_def().SerializeToString())
        file.flush()
        ends = [f"--fetch={name}" for name in names] + [f"--feed={name}" for name in inputs]
        converted = convert(file.name, *ends, *flags)
    expected = {name: as_array(y) for name, y in expected.items()}
    return converted.check([inputs], [expected], **comparison)


def tensorflow_converts(function):
    """Whether TensorFlow's own converter takes a concrete function to built-in ops."""
    try:
        tf.lite.TFLiteConverter.from_concrete_functions([function], tf.Module()).convert()
    except (ConverterError, ValueError):
        return False
    return True
