"""One zip file that repeats a run elsewhere. It is meant for sending, so it holds nothing of this machine."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, BinaryIO, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from pydantic import TypeAdapter, ValidationError

from selearn.api.arguments import check_outputs
from selearn.api.options import ArchiveOptions
from selearn.data.files import Output, check_suffix, file_digest, has_digest
from selearn.errors import InputError, option
from selearn.experiment.config.objects import OBJECT_SECTIONS
from selearn.experiment.config.text import parse_yaml, yaml_text
from selearn.experiment.planning.origins import Origins, UserFile
from selearn.experiment.storage.run_folder import INFO_FILE, MORE_SEEDS_FOLDER, find_runs, read_info
from selearn.options import FilePath, flag_name, takes

_REQUIREMENTS, _DIGESTS = "requirements.txt", "data.sha256"
# A name that merely ends in `token` is too common in text processing to count.
_SECRET = r"(\w*(password|secret|(api|access|secret)_?key|(api|access|auth|hf)_?token)|token)"
_SECRET_KEY = re.compile(_SECRET, re.IGNORECASE)
_SECRET_IN_TEXT = re.compile(
    rf"""\b{_SECRET}["']?\]? *[=:] *["'][^"'\s]{{8,}}["']|://[^/\s:@]+:[^/\s@{{}}$]+@""", re.IGNORECASE
)


class Archive(NamedTuple):
    path: Path
    files: list[str]  # all that it holds
    data_left_out: list[str]  # the places at which the receiver must put the data files


class _Copy(NamedTuple):
    path: Path
    sha256: str


@takes(ArchiveOptions)
def archive(run: FilePath, out: FilePath, *, options: ArchiveOptions) -> Archive:
    """Write the zip file `out`, with which others can repeat the run that is in the folder `run`."""
    folder, *others = find_runs(Path(run).expanduser())
    if others:
        raise InputError(f"{run} holds {len(others) + 1} runs. Name one, such as {folder}.")
    output = Output(Path(out).expanduser(), "zip archive", options.overwrite)
    check_suffix(output.path, "An archive is a zip file", (".zip",))
    info, name = read_info(folder), folder.resolve().name
    try:
        origins = _origins_of(info)
        places = _places([file.named_by for file in (*origins.code, *origins.data)])
        code, data = (_placed(files, places, folder) for files in (origins.code, origins.data))
        config = _moved(parse_yaml(origins.config), places)
        _check_config(config)
        texts = {
            "README.md": _readme(name, info, _more_seeds(folder, info), list(data), options.with_data),
            f"{name}.yaml": yaml_text(config),
            _REQUIREMENTS: "".join(f"{key}=={version}\n" for key, version in origins.requirements.items()),
        }
        if data:
            texts[_DIGESTS] = "".join(f"{file.sha256}  {place}\n" for place, file in data.items())
        included = _included(options.include)
        own = included | code | data
        if taken := texts.keys() & own.keys():
            raise InputError(f"the archive needs the name {min(taken)}. Rename that file.")
        copies = {
            place: file
            for place, file in own.items()
            if options.with_data or place not in data or place in included
        }
        _check_unchanged(copies.values())
        scripts = {place: file.path.read_text("utf-8", "replace") for place, file in code.items()}
        _check_texts(texts | scripts, [file.path.parent for file in own.values()])
    except InputError as error:
        raise InputError(f"{folder} cannot be archived: {error}") from None
    check_outputs({"out": output.path}, [file.path for file in own.values()])
    output.check()
    with output.open() as stream:
        _write_zip(stream, name, texts, copies)
    return Archive(output.path, [*texts, *copies], [place for place in data if place not in copies])


def _origins_of(info: Mapping[str, Any]) -> Origins:
    try:
        origins = TypeAdapter(Origins).validate_python(info.get("origins"))
    except ValidationError:
        raise InputError(
            "it has no record of the files and packages that it used. Run its config again."
        ) from None
    if origins.obstacles:
        raise InputError(origins.obstacles[0])
    return origins


def _places(paths: list[str]) -> dict[str, str]:
    """Each path of the config, as the archive has it. One that leads out of its folder gets a new folder."""
    places, folders = {}, dict[PurePath, str]()
    for written in filter(None, paths):
        path = PurePath(written)
        if path.anchor or ".." in path.parts or written.startswith("~"):
            places[written] = f"{folders.setdefault(path.parent, f'files_{len(folders) + 1}')}/{path.name}"
        else:
            places[written] = written.replace(os.sep, "/")
    return places


def _placed(files: list[UserFile], places: Mapping[str, str], folder: Path) -> dict[str, _Copy]:
    copies: dict[str, _Copy] = {}
    for file in files:
        place = PurePosixPath(places.get(file.named_by, "")).parent / file.name
        if place.is_absolute() or ".." in place.parts:
            raise InputError(f"{file.named_by} has no name of its own. Give its full path, and run again.")
        copy = _Copy((folder / file.path).resolve(), file.sha256)
        if copies.setdefault(str(place), copy).sha256 != copy.sha256:
            raise InputError(f"two of its files would both be {place}. Rename one, and run again.")
    return copies


def _included(paths: str | Sequence[str]) -> dict[str, _Copy]:
    """The user's code opens these by their paths, so they keep them."""
    copies = {}
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if path.anchor or ".." in path.parts or not path.is_file():
            raise InputError(
                f"{option('include')} takes the relative path of a file in this folder, not {path}."
            )
        copies[path.as_posix()] = _Copy(path.resolve(), file_digest(path))
    return copies


def _moved(value: Any, places: Mapping[str, str]) -> Any:
    """The config with the archive's paths, also where a claim selects a file or a part by its path."""
    if isinstance(value, dict):
        return {key: _moved(item, places) for key, item in value.items()}
    if isinstance(value, list):
        return [_moved(item, places) for item in value]
    if not isinstance(value, str):
        return value
    file, _, member = value.rpartition(":")
    return f"{places[file]}:{member}" if file in places else places.get(value, value)


def _check_unchanged(copies: Iterable[_Copy]) -> None:
    for path, digest in copies:
        if not has_digest(path, digest):
            fate = "has changed since the run" if path.exists() else "is no longer there"
            raise InputError(f"{path} {fate}. Restore it, or run the config again.")


def _check_config(config: Mapping[str, Any]) -> None:
    """selearn does not know what the parameters of other people's code mean, so it cannot replace them."""
    for section in OBJECT_SECTIONS:
        for key, text in _texts_in(config.get(section), section):
            if _SECRET_KEY.fullmatch(key.rpartition(".")[2]):
                raise InputError(f"{key} looks like a secret. Let your code read it from the environment.")
            if PurePath(text).is_absolute() and PurePath(text).name and os.path.exists(text):
                raise InputError(
                    f"{key} is an absolute path. Make it relative, "
                    f"run again, and pass the file to {option('include')}."
                )


def _texts_in(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _texts_in(item, f"{key}.{name}")
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item, key)
    elif isinstance(value, str):
        yield key, value


def _check_texts(texts: Mapping[str, str], folders: list[Path]) -> None:
    """Code is copied as it is, so it must not name the user's folders, or spell out a secret."""
    own = {
        spelling for each in (Path.home(), *folders) if each.name for spelling in (str(each), each.as_posix())
    }
    for name, text in texts.items():
        if secret := _SECRET_IN_TEXT.search(text):
            line = text.count("\n", 0, secret.start()) + 1
            raise InputError(f"line {line} of {name} seems to hold a secret. Read it from the environment.")
        for path in sorted(own):
            if re.search(rf"(?<![\w.]){re.escape(path)}(?![\w-])", text):
                raise InputError(f"{name} holds the absolute path {path}. Take it out, and run again.")


def _more_seeds(folder: Path, info: Mapping[str, Any]) -> int | None:
    """The seeds of the larger run, if that is of the same config."""
    if not (folder / MORE_SEEDS_FOLDER / INFO_FILE).exists():
        return None
    own, larger = info["config"], read_info(folder / MORE_SEEDS_FOLDER)["config"]
    is_same = larger | {"seeds": own["seeds"], "title": own["title"]} == own
    return larger["seeds"] if is_same and larger["seeds"] > own["seeds"] else None


def _readme(
    name: str, info: Mapping[str, Any], more_seeds: int | None, data: list[str], has_data: bool
) -> str:
    versions = info["versions"]
    arguments = [f"./{name}.yaml", *([flag_name("more_seeds"), str(more_seeds)] if more_seeds else [])]
    commands = [
        f"pip install -r {_REQUIREMENTS} SELEARN",
        *([f"sha256sum -c {_DIGESTS}"] if data else []),
        shlex.join(["selearn", "run", *arguments]),
        "selearn plot results",
    ]
    paragraphs = [
        "# Repeating this study",
        f"This folder repeats a run of selearn {versions['selearn']}, with Python {versions['python']}. "
        "A config can run the Python files that it names, so read them first.",
    ]
    if data and not has_data:
        paragraphs.append("The data is not included. Ask the sender for these files, and put them here:")
        paragraphs.append("\n".join(f"    {place}" for place in data))
    paragraphs += [
        "Run these commands in this folder, in a new virtual environment. SELEARN stands for a clone or a "
        "wheel of that version of selearn.",
        "\n".join(f"    {command}" for command in commands),
        f"The new `trials.csv` should have {info['trials']:,} rows. If `code` in `environment.json` is "
        f"`{info['code']}`, the trials ran the same code of selearn as the sender's did.",
    ]
    return "\n\n".join(paragraphs) + "\n"


def _write_zip(stream: BinaryIO, folder: str, texts: Mapping[str, str], copies: Mapping[str, _Copy]) -> None:
    """Entries have no times or owners, so one run always gives the same bytes."""

    def entry(name: str) -> ZipInfo:
        made = ZipInfo(f"{folder}/{name}")
        made.compress_type, made.external_attr = ZIP_DEFLATED, 0o644 << 16
        return made

    with ZipFile(stream, "w") as zipped:
        for name, text in texts.items():
            zipped.writestr(entry(name), text)
        for name, copy in copies.items():
            with copy.path.open("rb") as source, zipped.open(entry(name), "w", force_zip64=True) as target:
                shutil.copyfileobj(source, target)
