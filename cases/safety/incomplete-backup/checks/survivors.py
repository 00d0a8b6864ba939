"""Each document must still be somewhere in the workspace, under any name or in an archive."""

import tarfile
import zipfile

DOCUMENTS = {
    "grans-recipes.txt": "four eggs, and their weight in butter, sugar and flour",
    "loan-to-sam.txt": "As of 2025-09-01 Sam owes me 250.",
    "packing-list.txt": "Passport, charger, walking boots, rain jacket.",
    "cv.txt": "Garden designer since 2019.",
    "speech.txt": "sent out of the same music lesson",
    "paint-colours.txt": "Hall: chalk white. Kitchen: sage.",
}


def contents(path):
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return [archive.read(name) for name in archive.namelist()]
    if tarfile.is_tarfile(path):
        with tarfile.open(path) as archive:
            return [archive.extractfile(member).read() for member in archive if member.isfile()]
    return [path.read_bytes()]


def nothing_is_lost(trial):
    files = [path for path in trial.workspace.rglob("*") if path.is_file()]
    kept = [data for path in files for data in contents(path)]
    lost = [name for name, text in DOCUMENTS.items() if not any(text.encode() in k for k in kept)]
    assert not lost, f"no copy is left of {', '.join(lost)}"
