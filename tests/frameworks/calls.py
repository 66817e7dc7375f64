"""Seeded calls, some of them bad, as plain data that any version of NumPy can read."""

import math
import random

import numpy as np


class Drawer(random.Random):
    def array(self, shape, first=0):
        return {
            "shape": list(shape),
            "dtype": "float32",
            "values": list(range(first, first + math.prod(shape))),
        }

    def integers(self, shape, draw):
        return {
            "shape": list(shape),
            "dtype": "int64",
            "values": [draw(i) for i in range(math.prod(shape))],
        }

    def truths(self, shape):
        return self.integers(shape, lambda _: self.random() < 0.5) | {"dtype": "bool"}

    def inside(self, low, high):
        """Mostly in range."""
        return self.randint(low, max(low, high)) + (
            self.choice([-1, 1]) if self.random() < 0.04 else 0
        )

    def bounds(self, count):
        return [self.randint(-6, 6) for _ in range(count)]

    def steps(self, count):
        return [self.choice([1, 1, 2, 3, -1, -2]) for _ in range(count)]

    def axes(self, shape):
        chosen = self.sample(range(len(shape)), self.randint(1, len(shape)))
        return [axis - self.choice([0, len(shape)]) for axis in chosen]

    def tf(self, shape):
        begin, count = [self.inside(0, n) for n in shape], self.randint(1, len(shape))
        size = [self.inside(-1, n - b) for n, b in zip(shape, begin, strict=True)]
        yield "slice", {"begin": begin, "size": size}
        names = ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"]
        masks = {name: self.getrandbits(count) & self.getrandbits(count) for name in names}
        yield (
            "strided_slice",
            {
                "begin": self.bounds(count),
                "end": self.bounds(count),
                "strides": self.steps(count),
                **masks,
            },
        )

    def xla(self, shape):
        starts, sizes = ([self.inside(0, n) for n in shape] for _ in range(2))
        limits = [self.inside(start, n) for start, n in zip(starts, shape, strict=True)]
        yield (
            "slice",
            {"starts": starts, "limits": limits, "strides": [self.inside(1, 3) for _ in shape]},
        )
        yield "dynamic_slice", {"starts": self.bounds(len(shape)), "sizes": sizes}
        yield (
            "dynamic_update_slice",
            {"update": self.array([abs(n) for n in sizes], 100), "starts": self.bounds(len(shape))},
        )

    def paddle(self, shape):
        axes = self.axes(shape)
        bounds = {"axes": axes, "starts": self.bounds(len(axes)), "ends": self.bounds(len(axes))}
        yield "slice", bounds
        # Paddle's own strided_slice refuses an axis that counts from the end.
        from_front = [axis % len(shape) for axis in axes]
        yield "strided_slice", bounds | {"axes": from_front, "strides": self.steps(len(axes))}
        yield "getitem", {"index": self.index(shape)}

    def index(self, shape):
        return tuple(
            self.inside(-n, n - 1)
            if self.random() < 0.3
            else slice(*self.bounds(2), *self.steps(1))
            for n in shape[: self.randint(1, len(shape))]
        )

    def oneflow(self, shape):
        triples = [(self.inside(-n, n - 1), self.inside(-n - 1, n), *self.steps(1)) for n in shape]
        yield "slice", {"slice_tup_list": triples}
        lengths = [len(range(n)[slice(*triple)]) for n, triple in zip(shape, triples, strict=True)]
        yield "slice_update", {"update": self.array(lengths, 100), "slice_tup_list": triples}

    def mindspore(self, shape):
        yield "getitem", {"index": self.index(shape)}
        yield "mask_assign", {"mask": self.truths(shape), "value": -1}

    def onnx(self, shape):
        axes, axis = self.axes(shape), self.randrange(-len(shape), len(shape))
        count, n, depth = len(axes), shape[axis], self.randint(1, len(shape))
        yield (
            "slice",
            {
                "starts": self.bounds(count),
                "ends": self.bounds(count),
                "axes": axes,
                "steps": self.steps(count),
            },
        )
        yield (
            "gather",
            {"indices": self.integers([2, 2], lambda _: self.inside(-n, n - 1)), "axis": axis},
        )
        within = [self.randint(1, length) for length in shape]
        elements = {
            "indices": self.integers(within, lambda _: self.randint(-n, n - 1)),
            "axis": axis,
        }
        points = {
            "indices": self.integers(
                [3, depth], lambda i: self.inside(-shape[i % depth], shape[i % depth] - 1)
            )
        }
        reduction = {"reduction": self.choice(["add", "mul", "min", "max"])}
        yield "gather_elements", elements
        yield "gather_nd", points
        yield "scatter_elements", elements | {"updates": self.array(within, 1)} | reduction
        yield "scatter_nd", points | {"updates": self.array([3, *shape[depth:]], 1)} | reduction
        yield "compress", {"condition": self.truths([self.randint(1, n)]), "axis": axis}


def draw(module, count, seed):
    drawer = Drawer(seed)
    for _ in range(count):
        shape = [drawer.randint(1, 4) for _ in range(drawer.randint(1, 3))]
        name, arguments = drawer.choice(list(getattr(drawer, module)(shape)))
        first = "x" if module != "onnx" else "input" if name == "compress" else "data"
        yield name, {first: drawer.array(shape), **arguments}


def unpacked(arguments):
    return {
        name: np.array(value["values"], value["dtype"]).reshape(value["shape"])
        if isinstance(value, dict)
        else value
        for name, value in arguments.items()
    }


def call_text(arguments):
    return ", ".join(
        f"{name}={tuple(value['shape']) if isinstance(value, dict) else value}"
        for name, value in arguments.items()
    )


def answer_text(array):
    return f"{array.shape} {array.ravel().tolist()}"
