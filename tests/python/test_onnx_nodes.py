"""ONNX's own node tests for the operators that slicekit.onnx has."""

import importlib

import numpy as np
import pytest
from onnx.backend.test.case import node as node_cases
from onnx.helper import get_attribute_value

import slicekit as sk

FUNCTIONS = {
    "Slice": sk.onnx.slice,
    "Gather": sk.onnx.gather,
    "GatherElements": sk.onnx.gather_elements,
    "GatherND": sk.onnx.gather_nd,
    "ScatterElements": sk.onnx.scatter_elements,
    "ScatterND": sk.onnx.scatter_nd,
    "Compress": sk.onnx.compress,
    "TensorScatter": sk.onnx.tensor_scatter,
}

# Importing a module adds its cases to the list. Collecting all of ONNX's would take a minute.
for operator in FUNCTIONS:
    importlib.import_module(f"{node_cases.__name__}.{operator.lower()}")
CASES = [
    case for case in node_cases._NodeTestCases if case.model.graph.node[0].op_type in FUNCTIONS
]


def test_every_operator_has_cases():
    assert {case.model.graph.node[0].op_type for case in CASES} == set(FUNCTIONS)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_node(run, case):
    (node,) = case.model.graph.node
    attributes = {attribute.name: get_attribute_value(attribute) for attribute in node.attribute}

    def function(*given):
        remaining = iter(given)
        inputs = [next(remaining) if name else None for name in node.input]
        return FUNCTIONS[node.op_type](*inputs, **attributes)

    for inputs, (expected,) in case.data_sets:
        np.testing.assert_allclose(
            run(function, *inputs), expected, case.rtol, case.atol, strict=True
        )
