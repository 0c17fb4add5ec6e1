"""Finds, identifies and loads a Hugging Face encoder. Its own code is never run."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from mmkgc_dgl.errors import InputError, first_line
from mmkgc_dgl.features.cache import digest

Encoder = TypeVar("Encoder")
_OF_FILES = "files:"  # starts the revision of a folder


@dataclass(frozen=True)
class Pretrained:
    """The hub name or folder in the setting `encoder` of a modality's section."""

    modality: str
    name: str

    def revision(self) -> str:
        """What changes when the encoder does: a folder's files, or the commit of a name."""
        if revision := self._files_revision():
            return revision

        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.name, "config.json")).parent.name
        except Exception as error:  # the hub's client passes on its transport's own errors
            raise self.unavailable(first_line(error)) from error

    def identity(self, revision: str) -> str | tuple[str, str]:
        """For a cache's recipe. A folder is known by its files alone, so that it may move."""
        return revision if self._folder() else (self.name, revision)

    def load(self, auto_class: str, revision: str | None, **options: Any) -> Any:
        """What that class of transformers makes of the folder, or of the hub's commit."""
        import transformers  # seconds that a cached run never spends

        folder = self._folder()
        source, revision = (str(folder), None) if folder else (self.name, revision)
        try:
            return getattr(transformers, auto_class).from_pretrained(
                source, revision=revision, trust_remote_code=False, **options
            )
        except (ImportError, OSError, ValueError) as error:
            raise self.unavailable(first_line(error)) from error

    def as_trained(self, revision: str, build: Callable[[], Encoder], advice: str = "") -> Encoder:
        """What `build` returns, if a run's `revision` is still there. `advice` ends the errors."""
        # The hub serves an old commit. A folder has only what is in it now.
        is_local = revision.startswith(_OF_FILES) or self._folder()
        encoder = f"the {self.modality} encoder {self.name!r}"
        if is_local and self._files_revision() != revision:
            raise InputError(
                f"{encoder} has changed or moved since training; point {self.modality}.encoder in "
                f"the run's config.yaml at the original{advice}"
            )
        try:
            return build()
        except InputError as error:
            raise InputError(
                f"cannot load revision {revision} of {encoder}, which the run was trained with; "
                f"make it available{advice}"
            ) from error

    def unavailable(self, reason: str) -> InputError:
        """The error for an encoder that cannot be used."""
        return InputError(
            f"cannot load the {self.modality} encoder {self.name!r} ({reason}); set "
            f"{self.modality}.encoder to another name or a local folder, or leave {self.modality} "
            "out of the modalities"
        )

    def _folder(self) -> Path | None:
        path = Path(self.name).expanduser()
        return path if path.is_dir() else None

    def _files_revision(self) -> str | None:
        if (folder := self._folder()) is None:
            return None
        files = sorted(folder.glob("[!.]*"))  # hidden files are the file manager's
        return _OF_FILES + digest({path.name: path for path in files if path.is_file()})
