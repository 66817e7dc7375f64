"""Random short programs of reads and writes, as Python source that every interface can run."""

import warnings
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np

import drawing
import slicekit as sk
from drawing import pick

FLOAT8 = [f"float8_{name}" for name in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz")]
NUMBERS = [np.dtype(name) for name in (*drawing.NUMBERS, ml_dtypes.bfloat16, *FLOAT8)]
OTHERS = [np.dtype(name) for name in (">i2", ">f4", "m8[s]", "S3", "i2,f4", "float8_e8m0fnu")]
ERRORS = (IndexError, ValueError, TypeError, OverflowError)

REDUCTIONS = ["add", "mul", "min", "max", "mean"]
SPECIAL = [np.nan, np.inf, -np.inf, -0.0, 1e-40, 1e-310, 300, 1000, 70_000, 1 + 2**-11 + 2**-30]
SCALARS = [
    *(0, 1, -3, 100, 300, 2**40, True, 0.1, -2.5, 1e-40, 1 + 2**-11 + 2**-30, 1e6, 2j),
    *(np.int64(300), np.uint8(200), np.float64(0.1), np.float32(300.5), np.array(300)),
]


def kind_of(dtype):
    """The place among bool, integer, float and complex."""
    return 2 if "float" in dtype.name else {"b": 0, "i": 1, "u": 1, "m": 1, "c": 3}.get(dtype.kind)


def reads_fill(text, mode):
    return mode == "drop" or "lengths=" in text


@dataclass
class Program:
    inputs: dict = field(default_factory=dict)
    """The arguments, which become arrays of the interface's own library."""
    constants: dict = field(default_factory=dict)
    steps: list = field(default_factory=list)
    """Each is the name that is assigned or written, the verb, and its arguments."""

    def source(self, in_place=True):
        lines = [f"def program({', '.join(self.inputs)}):"]
        for name, verb, arguments in self.steps:
            if verb == "set" and in_place:
                lines.append(f"    sk.set({arguments})")
            else:
                lines.append(f"    {name} = sk.{verb.replace('set', 'updated')}({arguments})")
        results = dict.fromkeys(name for name, _, _ in self.steps)
        return "\n".join([*lines, f"    return {', '.join(results)},"])

    def function(self, verbs=sk, in_place=True):
        names = {
            "sk": verbs,
            "window": sk.window,
            "segments": sk.segments,
            "along": sk.along,
            "outer": sk.outer,
            "part": sk.part,
            **self.constants,
        }
        exec(self.source(in_place), names)
        return names["program"]

    def __str__(self):
        values = (f"{name} = {value!r}" for name, value in (self.inputs | self.constants).items())
        return "\n".join(["", *values, self.source()])


class Drawer:
    """Draws one program. It stops at the first step that raises, so only the last one can."""

    def __init__(self, rng, dtypes, for_gradients=False):
        self.rng, self.dtypes, self.for_gradients = rng, dtypes, for_gradients
        self.program = Program()
        self.arrays = {}

    def draw(self):
        lengths = [pick(self.rng, [1, 2, 3, 4, 5, longest]) for longest in (17, 5, 35)]
        shape = tuple(map(int, self.rng.permutation(lengths)[: self.rng.integers(1, 4)]))
        x = self.input(self.values(shape, pick(self.rng, self.dtypes)))
        # Autograd does not let a leaf be written.
        self.run(
            *(("y", "get", f"{x}, ...") if self.for_gradients else (x, "set", f"{x}, ..., {x}"))
        )
        for number in range(self.rng.integers(1, 5)):
            names = [name for name, array in self.arrays.items() if array.ndim and array.size]
            name = pick(self.rng, [name for name in names if self.arrays[name].size < 3000])
            if not self.run(*self.step(name, f"r{number}")):
                break
        return self.program

    def run(self, *step):
        self.program.steps.append(step)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                results = self.program.function()(*map(np.copy, self.program.inputs.values()))
        except ERRORS:
            if self.for_gradients:
                self.program.steps.pop()
            return False
        # After an overflow, whether a gradient is zero or NaN depends on the order of its factors.
        if self.for_gradients and not all(np.isfinite(result).all() for result in results):
            self.program.steps.pop()
            return False
        names = dict.fromkeys(name for name, _, _ in self.program.steps)
        self.arrays = dict(zip(names, results, strict=True))
        return True

    def chance(self, probability):
        return self.rng.random() < probability

    def input(self, array):
        name = f"x{len(self.program.inputs)}"
        self.program.inputs[name] = array
        return name

    def constant(self, value):
        name = f"c{len(self.program.constants)}"
        self.program.constants[name] = value
        return name

    def values(self, shape, dtype):
        if dtype.names or dtype.kind in "Sm":
            return self.rng.integers(0, 99, shape).astype(dtype)
        values = drawing.draw_values(self.rng, shape, dtype if dtype.kind in "biuc" else "f8")
        if kind_of(dtype) >= 2 and self.chance(0.3):
            values = np.round(values)  # Whole numbers make ties and zeros.
        if kind_of(dtype) >= 2 and not self.for_gradients:
            is_special = self.rng.random(shape) < 0.1
            values = np.where(is_special, self.rng.choice(SPECIAL, shape), values)
        with np.errstate(all="ignore"):
            return np.asarray(values).astype(dtype)

    def step(self, name, result):
        x, verb = self.arrays[name], pick(self.rng, ["get", "set", "set", "updated", "embed"])
        mode = pick(self.rng, ["raise"] * 4 + drawing.MODES)
        index = self.index(x.shape, mode)
        selected = sk.shape(x.shape, index, mode=mode)
        # A step has one fault at most, because which of two is reported first is not fixed.
        fault = pick(self.rng, ["index", "index", "shape", "kind", *[None] * 60])
        # A mask whose values arrive later gives a result with no static shape.
        text = self.text_of(self.spoiled(index) if fault == "index" else index, verb != "get")
        options = "" if mode == "raise" else f", mode={mode!r}"
        if verb == "get":
            has_fill = reads_fill(text, mode) and not fault and self.chance(0.6)
            return result, verb, f"{name}, {text}{options}" + f", fill={self.scalar()}" * has_fill
        shape = {"index": (), "shape": (*selected, 7)}.get(fault, self.shape_for(selected))
        if verb == "embed" and not (fault and kind_of(x.dtype) is None):
            is_part = not fault and self.chance(0.4)
            value = (
                self.part(x.dtype, shape) if is_part else self.input(self.values(shape, x.dtype))
            )
            if not fault and self.chance(0.4):
                options += f", reduce={pick(self.rng, REDUCTIONS)!r}"
            return result, verb, f"{value}, {x.shape}, {text}{options}"
        reduce = pick(self.rng, [None, None, None, "add", *REDUCTIONS])
        if fault in ("index", "shape"):
            value = self.input(self.values(shape, x.dtype))
        else:
            options += f", reduce={reduce!r}" * bool(reduce)
            options += ", include_self=False" * self.chance(0.2)
            value = self.value(x.dtype, shape, bool(reduce) and not fault)
        target, verb = (name, verb) if verb == "set" else (result, "updated")
        return target, verb, f"{name}, {text}, {value}{options}"

    def index(self, shape, mode):
        if self.chance(0.25):  # NumPy has shortcuts for these, and so has slicekit.
            axes = shape[: self.rng.integers(1, len(shape) + 1)]
            positions = self.rng.integers(-shape[0] * self.chance(0.2), shape[0], 6)
            return (positions if self.chance(0.6) else self.rng.random(axes) < 0.5,)
        return drawing.draw_index(self.rng, shape, mode)

    def spoiled(self, index):
        faults = [np.array([0, 99]), 99, slice(0, 1, 0), np.ones(99, bool), 0.5]
        windows = [sk.window(0, 1, step=np.array(0)), sk.window(0, 1, lengths=np.array(2))]
        return (pick(self.rng, faults + windows), *index[1:])

    def text_of(self, index, may_trace_masks):
        def item_text(item):
            if isinstance(item, sk.Window):
                step = f", step={item_text(item.step)}"
                lengths = "" if item.lengths is None else f", lengths={item_text(item.lengths)}"
                return f"window({item_text(item.starts)}, {item.size}{step}{lengths})"
            if isinstance(item, sk.Along):
                return f"along({item_text(item.indices)}, {item.axis}, crop={item.crop})"
            if isinstance(item, sk.Outer):
                return f"outer[{self.text_of(item.items, may_trace_masks)}]"
            if isinstance(item, sk.Segments):  # Traced offsets need their total.
                return f"segments({item_text(item.offsets)}, {item.offsets[-1]})"
            if not isinstance(item, np.ndarray):
                return repr(item)
            item = np.array(item != 0 if item.dtype == bool else item, order="C")
            if self.chance(0.2) and item.ndim and item.size:
                return repr(item.tolist())
            is_lone_mask = sum(isinstance(other, np.ndarray | sk.Segments) for other in index) == 1
            if self.chance(0.4) or (item.dtype == bool and not (may_trace_masks and is_lone_mask)):
                return self.constant(item)
            return self.input(
                item if item.dtype in self.dtypes or item.dtype == bool else item.astype("i4")
            )

        texts = [item_text(item) for item in index]
        return (
            texts[0]
            if len(texts) == 1 and self.chance(0.7)
            else f"({', '.join(texts)},)"
            if texts
            else "()"
        )

    def shape_for(self, selected):
        shape = selected[self.rng.integers(len(selected) + 1) :] if self.chance(0.3) else selected
        return tuple(1 if self.chance(0.1) else length for length in shape)

    def scalar(self):
        scalar = pick(self.rng, [1, -3, 0.1, np.float32(2)] if self.for_gradients else SCALARS)
        return self.constant(scalar) if hasattr(scalar, "dtype") else repr(scalar)

    def value(self, dtype, shape, keeps_kind):
        if self.chance(0.2):
            return self.scalar()
        if self.chance(0.3):
            return self.part(dtype, shape)
        if self.chance(0.4) and (view := self.view(dtype, shape)):
            return view
        if kind_of(dtype) is not None and self.chance(0.5):
            highest = kind_of(dtype) if keeps_kind else 3
            choices = [other for other in NUMBERS if kind_of(other) <= highest]
            dtype = pick(self.rng, choices)
        array = self.values(shape, dtype)
        if self.chance(0.15) and dtype.kind in "biuf" and array.size:
            return self.constant(array.tolist())
        return (
            self.input(array) if dtype in self.dtypes and self.chance(0.8) else self.constant(array)
        )

    def part(self, dtype, selected):
        mode = drawing.draw_mode(self.rng)
        shape, index = drawing.draw_selection_of(self.rng, selected, mode)
        earlier = [n for n, a in self.arrays.items() if (a.shape, a.dtype) == (shape, dtype)]
        x = earlier[0] if earlier else self.input(self.values(shape, dtype))
        text = f"{x}, {self.text_of(index, False)}, mode={mode!r}"
        text += ", fill=1" * (
            reads_fill(text, mode) and kind_of(dtype) is not None and self.chance(0.5)
        )
        if dtype not in NUMBERS or self.chance(0.3):
            return f"sk.get({text})" if self.chance(0.2) else f"part({text})"
        if self.chance(0.3):
            return f"part({text}, scale={pick(self.rng, [True, 3, -0.3][: kind_of(dtype) + 1])})"
        others = [d for d in self.dtypes if d in NUMBERS and kind_of(d) <= kind_of(dtype)]
        scale_type = pick(self.rng, others) if self.chance(0.3) else dtype
        scale = self.values(drawing.draw_scale_shape(self.rng, selected), scale_type)
        return f"part({text}, scale={self.input(scale)})"

    def view(self, dtype, selected):
        """The library's own view of an earlier result, which may overlap the target."""
        for name, array in self.arrays.items():
            spare = array.ndim - len(selected)
            if array.dtype != dtype or spare < 0 or not array.size or not selected:
                continue
            pairs = list(zip(array.shape[spare:], selected, strict=True))
            if all(length >= wanted for length, wanted in pairs):
                starts = [(self.rng.integers(length - n + 1), n) for length, n in pairs]
                return f"{name}[{'0, ' * spare}{', '.join(f'{a}:{a + n}' for a, n in starts)}]"
        return None
