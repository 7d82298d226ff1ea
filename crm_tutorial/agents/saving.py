"""Agents on disk: versioned JSON with a checksum, never pickle."""

import codecs
import hashlib
import json
import random
from pathlib import Path
from typing import Any

from crm_tutorial.agents import format_1
from crm_tutorial.common.files import FilePath, refuse_other_work, write_whole
from crm_tutorial.worlds.features import fingerprint
from crm_tutorial.worlds.unwrapping import Env

FORMAT, VERSION = "crm-tutorial agent", 2
MAX_BYTES = 500_000_000


def write(path: FilePath, kind: str, env: Env, content: dict[str, Any]) -> None:
    """Store an agent's content, with its kind and its environment's fingerprint."""
    refuse_other_work(path, "a saved agent", lambda _: _is_ours(Path(path)))
    agent = {"kind": kind, "environment": fingerprint(env), **content}
    header = {"format": FORMAT, "version": VERSION, "sha256": _checksum(agent)}
    write_whole(path, _json({**header, "agent": agent}))


def read(path: FilePath, kind: str, env: Env) -> dict[str, Any]:
    """Return an agent's content, if it is whole, of this kind and this environment."""
    environment = json.loads(_json(fingerprint(env)))
    version, content = _verified(Path(path))
    if version == 1:
        content = format_1.upgraded(content, env)
    if (saved := content["kind"]) != kind:
        raise ValueError(f"{path} holds a {saved}. Read it with {saved}.load.")
    for part, value in environment.items():
        if content["environment"].get(part, value) != value:
            raise ValueError(
                f"{path} was trained in another environment: the {part} differs. Load "
                "it with the environment that it was trained in, or train a new agent."
            )
    return content


def settings_of(saved: dict[str, Any], functions: dict[str, Any]) -> dict[str, Any]:
    """Return a saved agent's arguments, with the functions that were passed again."""
    if unused := set(functions) - {*saved["functions"], "epsilon", "learning_rate"}:
        name = min(unused)
        raise ValueError(
            f"This agent was not trained with a function as {name}, so its table would "
            f"not fit. Leave {name}= out."
        )
    if "view" in saved["functions"] and "view" not in functions:
        raise ValueError(
            "This agent was trained with a function as view. Pass the same function to "
            "load, as view=."
        )
    shaping: Any = {tuple(key): potential for key, potential in saved["potentials"]}
    if saved.get("potentials_from_machine"):  # older files do not say
        shaping = bool(shaping)
    return saved["settings"] | functions | {"shaping": shaping}


def rng_of(saved: dict[str, Any]) -> random.Random:
    """Return a saved agent's random number generator."""
    version, words, gauss = saved["rng"]
    rng = random.Random()
    rng.setstate((version, tuple(words), gauss))
    return rng


def _verified(path: Path) -> tuple[int, dict[str, Any]]:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over {MAX_BYTES:,} bytes, too large for an agent.")
    try:
        saved = json.loads(path.read_bytes())
        version = saved["version"]
        is_newer = version > VERSION and saved["format"] == FORMAT
        checksum = format_1.checksum if version == 1 else _checksum
        is_whole = not is_newer and checksum(saved["agent"]) == saved["sha256"]
    except (ValueError, KeyError, TypeError, RecursionError, OverflowError):
        is_newer = is_whole = False
    if is_newer:
        raise ValueError(
            f"{path} has format version {version}, and this release reads up to "
            f"version {VERSION}. Upgrade crm-tutorial."
        )
    if not is_whole:
        raise ValueError(
            f"{path} is damaged, or is not a saved agent. Restore it from a copy, or "
            "train the agent and save it again."
        )
    return version, saved["agent"]


def _is_ours(path: Path) -> bool:
    """Look at both ends, since a formatter that sorts keys puts the mark last."""
    with path.open("rb") as file:
        start = file.read(200)
        file.seek(max(0, path.stat().st_size - 300))
        ends = start + file.read()
    is_object = start.lstrip(codecs.BOM_UTF8).lstrip().startswith(b"{")
    return is_object and f'"format":"{FORMAT}"'.encode() in ends.replace(
        b'": "', b'":"'
    )


def _json(content: object) -> str:
    return json.dumps(content, default=lambda number: number.item())


def _checksum(content: dict[str, Any]) -> str:
    """Hash what some JSON means. Formatters reorder keys, and write 1.0 as 1."""

    def number(digits: str) -> float:
        return float(digits) + 0.0  # which also makes 0 of -0

    meaning = json.loads(_json(content), parse_int=number, parse_float=number)
    return hashlib.sha256(json.dumps(meaning, sort_keys=True).encode()).hexdigest()
