"""Finds the files that a cell of the image column names, and keeps them within their folder."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from mmkgc_dgl.config import ImageConfig
from mmkgc_dgl.errors import InputError

_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp")


@dataclass(frozen=True)
class ImageFolder:
    """Where the paths of an image column start.

    Attributes:
        path: Absolute. By default the working folder, as for the user's own frame.
        confined: Whether files must lie in it, as for a table that someone else may have written.
    """

    path: Path = field(default_factory=Path.cwd)
    confined: bool = False

    def files(self, cell: str, config: ImageConfig) -> list[Path]:
        """The file that `cell` names, or its folder's first images by name; none if it is missing.

        Here os.path stands in for pathlib, which raises on a long name or a loop of links.
        """
        if "\0" in cell:
            return []
        written = cell.replace("\\", "/") if self.confined else os.path.expanduser(cell)  # noqa: PTH111
        found = [self._allowed(self.path / written, config)]
        if os.path.isdir(found[0]):  # noqa: PTH112
            # Hidden files are the file manager's, such as the `._a.jpg` in an archive from a Mac.
            images = [x for x in found[0].glob("[!.]*") if x.suffix.lower() in _SUFFIXES]
            found = [self._allowed(path, config) for path in sorted(images)]
        return list(filter(os.path.isfile, found))[: config.per_entity]

    def _allowed(self, path: Path, config: ImageConfig) -> Path:
        if not self.confined:
            return path
        real, roots = Path(os.path.realpath(path)), [self.path]
        if config.root:
            roots.append(Path(os.path.realpath(Path(config.root).expanduser())))
        if not any(map(real.is_relative_to, roots)):
            raise InputError(
                f"the image {str(path)!r} leads to {str(real)!r}, outside "
                f"{' and '.join(map(str, roots))}; if you trust the data, set image.root to a "
                "folder that holds its images"
            )
        return path  # not `real`, which past a loop of links is only a guess
