"""How torch-0.2.0.pt2 was made, with slicekit 0.2.0 (commit fd59449) and PyTorch 2.10:

    python tests/data/make_torch_program.py tests/data/torch-0.2.0.pt2

The file must load in every later release, so it is never made again. It calls each operator, with
every token of the index pattern, every mode and every reduction. The stack traces are left out,
because they hold the paths of the machine.
"""

import sys

import torch

import slicekit as sk
from slicekit import s


class EveryCall(torch.nn.Module):
    def forward(self, x, target, value, rows, far, mask):
        last = x.shape[0] - 1
        results = {
            "slices": sk.get(x, s[1:last:2, ::-1]),
            "bounds": sk.get(x, s[:-1, 1:]),
            "constants": sk.get(x, s[None, ..., True, -1]),
            "nothing": sk.get(x, s[False, :]),
            "everything": sk.get(x, ()),
            "rows": sk.get(x, rows),
            "windows": sk.get(x, s[sk.window(rows, 2), sk.window(1, 2)]),
            "masked": sk.updated(x, s[:, mask], -1),
            "filled": sk.get(x, far, mode="drop", fill=7),
            "unique": sk.updated(x, s[[2, 0]], value[:2], unique=True),
            "deterministic": sk.embed(value, x.shape, rows, deterministic=True),
        }
        for mode in ("clip", "wrap", "drop"):
            results[f"get {mode}"] = sk.get(x, far, mode=mode)
            results[f"updated {mode}"] = sk.updated(x, far, value, mode=mode)
            results[f"embed {mode}"] = sk.embed(value, x.shape, far, mode=mode)
        for reduce in (None, "add", "mul", "min", "max"):
            results[f"updated {reduce}"] = sk.updated(x, rows, value, reduce=reduce)
            results[f"set {reduce}"] = x.clone()
            sk.set(results[f"set {reduce}"], rows, value, reduce=reduce)
        sk.set(target, far, value, mode="wrap")
        return results


floats = torch.ones(6, 3), torch.ones(6, 3), torch.ones(4, 3)
indices = torch.tensor([0, 1, 2, 3]), torch.tensor([0, 1, 2, 3]), torch.ones(3, dtype=torch.bool)
any_length = {0: torch.export.Dim.DYNAMIC}
program = torch.export.export(
    EveryCall(), (*floats, *indices), dynamic_shapes=[any_length, any_length, *[None] * 4]
)
for node in program.graph.nodes:
    node.meta.pop("stack_trace", None)
with open(sys.argv[1], "wb") as file:
    torch.export.save(program, file)
