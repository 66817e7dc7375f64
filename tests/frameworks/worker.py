"""Answers calls with one real framework, a line each, going on where an earlier worker stopped."""

import pickle
import sys
from pathlib import Path

import numpy as np

import calls


def tf():
    import tensorflow

    return tensorflow.__version__, lambda name, x, **rest: getattr(tensorflow, name)(x, **rest)


def xla():
    import jax

    def call(name, x, starts, update=None, sizes=None, limits=None, strides=None):
        if name == "slice":
            return jax.lax.slice(x, starts, limits, strides)
        starts = jax.numpy.array(starts)
        # jax.lax would wrap a negative start before XLA sees it.
        operands = (x, starts, sizes) if update is None else (x, update, starts)
        return getattr(jax.lax, name)(*operands, allow_negative_indices=False)

    return f"jax {jax.__version__}", call


def paddle():
    import paddle as framework

    def call(name, x, **rest):
        x = framework.to_tensor(x)
        return (
            x[rest["index"]] if name == "getitem" else getattr(framework, name)(x, **rest)
        ).numpy()

    return framework.__version__, call


def oneflow():
    import oneflow as flow

    def call(name, x, slice_tup_list, update=None):
        tensors = [flow.tensor(array) for array in (x, update) if array is not None]
        return getattr(flow, name)(*tensors, slice_tup_list=slice_tup_list).numpy()

    return flow.__version__, call


def mindspore():
    import mindspore as ms

    def call(name, x, index=None, mask=None, value=None):
        x = ms.Tensor(x)
        if name == "getitem":
            return x[index].asnumpy()
        x[ms.Tensor(mask)] = value
        return x.asnumpy()

    return ms.__version__, call


def onnx():
    import onnxruntime
    from onnx import helper

    def call(name, **arguments):
        attributes = {key: arguments.pop(key) for key in ("axis", "reduction") if key in arguments}
        inputs = {key: np.asarray(value) for key, value in arguments.items()}
        node = helper.make_node(
            name.title().replace("_", "").replace("Nd", "ND"), inputs, ["y"], **attributes
        )
        described = [
            helper.make_tensor_value_info(key, helper.np_dtype_to_tensor_dtype(value.dtype), None)
            for key, value in inputs.items()
        ]
        graph = helper.make_graph(
            [node], name, described, [helper.make_empty_tensor_value_info("y")]
        )
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)])
        return onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)[0]

    return f"onnxruntime {onnxruntime.__version__}", call


def main(module, questions, answers):
    version, call = globals()[module]()
    written = len(Path(answers).read_text().splitlines())
    with open(answers, "a", buffering=1) as file:
        if written == 0:
            print(version, file=file)
        for name, arguments in pickle.loads(Path(questions).read_bytes())[max(written - 1, 0) :]:
            try:
                answer = calls.answer_text(np.asarray(call(name, **calls.unpacked(arguments))))
            except Exception:
                answer = "rejected"
            print(answer, file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
