"""Real data, fetched once from its public source."""

import hashlib
import shutil
import tarfile
import tempfile
import urllib.request
from pathlib import Path
from typing import NamedTuple

from mrep_geomstats.io.files import PathLike

URL = "https://msd-for-monai.s3-us-west-2.amazonaws.com/Task04_Hippocampus.tar"
MD5 = "9d24dba78a72977dbd1d2e110310f31b"
CREDIT = (
    "Medical Segmentation Decathlon task 4, acquired and labelled at Vanderbilt University "
    "Medical Center (arXiv:1902.09063), CC BY-SA 4.0."
)


class Hippocampi(NamedTuple):
    """Folders of MRI crops and of label maps (1 anterior, 2 posterior), and the credit."""

    images: Path
    labels: Path
    credit: str


def fetch_hippocampi(data_home: PathLike | None = None, url: str = URL) -> Hippocampi:
    """Download and check the Medical Segmentation Decathlon's hippocampi, unless they are there.

    Parameters
    ----------
    data_home : path
        Where to keep them. By default, ``~/.cache/mrep_geomstats``.
    url : str
        Address of ``Task04_Hippocampus.tar``, for a mirror or a ``file:`` copy.

    Returns
    -------
    hippocampi : Hippocampi
        The two folders, whose files have the same names.

    Raises
    ------
    OSError
        If the download fails, or its checksum is wrong. Nothing is then left behind.
    """
    home = Path(data_home or "~/.cache/mrep_geomstats").expanduser()
    folder = home / "Task04_Hippocampus"
    found = Hippocampi(folder / "imagesTr", folder / "labelsTr", CREDIT)
    if found.images.is_dir() and found.labels.is_dir():
        return found
    if folder.exists():
        raise OSError(f"{folder} is there but not whole. Remove it, to download it again.")
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home) as scratch, tempfile.TemporaryFile(dir=home) as file:
        try:
            with urllib.request.urlopen(url, timeout=60) as response:
                shutil.copyfileobj(response, file)
        except OSError as error:
            raise OSError(f"Could not download {url}: {error}") from error
        file.seek(0)
        checksum = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
        if checksum != MD5:
            raise OSError(f"The download from {url} is damaged: its MD5 is {checksum}, not {MD5}.")
        file.seek(0)
        with tarfile.open(fileobj=file) as archive:
            members = [member for member in archive if not Path(member.name).name.startswith("._")]
            archive.extractall(scratch, members, filter="data")
        (Path(scratch) / folder.name).rename(folder)
    return found
