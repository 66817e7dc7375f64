"""`sk.open` finds the weights in a model's folder, or says why it cannot."""

import json
import pickle

import numpy as np
import pytest
import safetensors.numpy

import slicekit as sk
from reference import assert_same

X = np.arange(6, dtype=np.float32)
INDEX = "model.safetensors.index.json"
SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
PICKLED = ["pytorch_model.bin.index.json", "pytorch_model-00001-of-00001.bin"]
EXTRAS = ["config.json", "tokenizer.json", "model_index.json", "._model.safetensors"]


def make(folder, names):
    """A name's ending decides what the file holds."""
    for name in names:
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if "index." in name and name not in EXTRAS:
            shards = PICKLED[1:] if name in PICKLED else SHARDS
            path.write_text(json.dumps({"weight_map": dict(zip("xy", shards, strict=False))}))
        elif name.lower().endswith(".safetensors"):
            safetensors.numpy.save_file({"x": X, "y": X}, path)
        elif name.endswith(".npz"):
            np.savez(path, x=X)
        else:
            path.write_text("{}")
    return folder


@pytest.mark.parametrize(
    "names",
    [
        [INDEX, *SHARDS],
        [INDEX, SHARDS[0]],
        [INDEX, *SHARDS, *PICKLED],
        ["model.safetensors.index.fp16.json", *SHARDS],
        ["model.safetensors", "pytorch_model.bin", "training_args.bin", "onnx/other.safetensors"],
        ["consolidated.safetensors", INDEX],
        ["model-00001-of-00001.safetensors"],
        ["MODEL.SAFETENSORS", "index.json"],
        ["weights.npz"],
    ],
    ids=" ".join,
)
def test_the_only_candidate_is_opened(tmp_path, names):
    archive = sk.open(make(tmp_path, names + EXTRAS))
    assert archive.path == tmp_path / names[0]
    assert_same(archive["x"][:], X)


def test_a_lone_npy_file(tmp_path):
    np.save(tmp_path / "x.npy", X)
    assert_same(sk.open(f"{tmp_path}/")[:], X)


def test_a_snapshot_of_links(tmp_path):
    make(tmp_path / "blobs", [INDEX, *SHARDS, "config.json"])
    (snapshot := tmp_path / "snapshots/5e7").mkdir(parents=True)
    for number, blob in enumerate(list((tmp_path / "blobs").iterdir())):
        blob.rename(blob.with_name(str(number)))
        (snapshot / blob.name).symlink_to(f"../../blobs/{number}")
    assert_same(pickle.loads(pickle.dumps(sk.open(snapshot)))["y"][:], X)
    with pytest.raises(IsADirectoryError, match="one of its snapshots: 'snapshots/5e7'"):
        sk.open(tmp_path)


@pytest.mark.parametrize(
    ("names", "listed"),
    [
        ([INDEX, *SHARDS, "all.safetensors"], f"2 candidates: '{INDEX}', 'all.safetensors';"),
        (["a.npz", "b.npy"], "2 candidates: 'a.npz', 'b.npy';"),
        (["adapter.safetensors", SHARDS[0]], f"'adapter.safetensors', '{SHARDS[0]}';"),
        ([f"{n}.npy" for n in range(60)], "60 candidates: '0.npy', .* and 10 more;"),
    ],
)
def test_several_candidates_are_listed(tmp_path, names, listed):
    with pytest.raises(ValueError, match=listed):
        sk.open(make(tmp_path, names + EXTRAS))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "is empty"),
        (["config.json", "pytorch_model.bin"], "'pytorch_model.bin', but pickles are refused"),
        (PICKLED, "pickles are refused"),
        (SHARDS, f"not their index.json: '{SHARDS[0]}'"),
        ([INDEX], "none of the shards"),
        (["model_index.json", "unet/a.safetensors"], "only 'model_index.json', 'unet/'"),
        (["train.bin"], "only 'train.bin'; open a raw file by its own path"),
        ([".zgroup", "x.npy"], "a Zarr store"),
    ],
)
def test_a_folder_with_no_candidate_is_described(tmp_path, names, message):
    with pytest.raises(IsADirectoryError, match=message):
        sk.open(make(tmp_path, names))


def test_an_index_that_was_not_fetched(tmp_path):
    (make(tmp_path, SHARDS) / INDEX).write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(ValueError, match="git lfs pull"):
        sk.open(tmp_path)


def test_an_empty_path_is_not_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(make(tmp_path, ["model.safetensors"]))
    for dtype in (None, "u1"):
        with pytest.raises(FileNotFoundError, match="empty"):
            sk.open("", dtype=dtype)


def test_a_folder_has_no_dtype(tmp_path):
    with pytest.raises(IsADirectoryError, match="leave out the dtype"):
        sk.open(make(tmp_path, ["model.safetensors"]), dtype="bfloat16")
