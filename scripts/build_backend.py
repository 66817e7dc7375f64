"""scikit-build-core, which also asks for jaxlib wherever that has a build.

Only XLA's headers are taken from it, and without them everything works but JAX's transformations.
A marker in pyproject.toml could not say this, because it knows nothing of the C library.
"""

from collections.abc import Iterable
from typing import Any

from packaging.tags import Tag, sys_tags
from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403

# A newer JAX accepts older headers, so each is the oldest that is supported.
_RELEASES = {
    "cp311": "0.8.0",
    "cp312": "0.8.0",
    "cp313": "0.8.0",
    "cp314": "0.8.0",
    "cp315": "0.11.2",
}
_PLATFORMS = {"manylinux_2_27_x86_64", "manylinux_2_27_aarch64", "macosx_11_0_arm64"}


def jaxlib_for(tags: Iterable[Tag]) -> list[str]:
    for tag in tags:
        if tag.abi in _RELEASES and tag.platform in _PLATFORMS:
            return [f"jaxlib=={_RELEASES[tag.abi]}"]
    return []


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    return build.get_requires_for_build_wheel(config_settings) + jaxlib_for(sys_tags())


def get_requires_for_build_editable(config_settings: Any = None) -> list[str]:
    return build.get_requires_for_build_editable(config_settings) + jaxlib_for(sys_tags())
