import os
import zipfile

import pytest
import torch

from wattcast.errors import BadModel
from wattcast.runtime.catalog import Catalog
from wattcast.runtime.manifest import NetworkSpec
from wattcast.runtime.model import load_model
from wattcast_training.export.folder import write_folder
from wattcast_training.networks import ClassicNetwork

SPEC = NetworkSpec(architecture="classic", cell="gru", size=4)


class FreezesTheBatch(ClassicNetwork):
    def forecast(self, load, covariates, lead_days):
        return super().forecast(load, covariates, lead_days)[: len(load)]


class BranchesOnData(ClassicNetwork):
    def forecast(self, load, covariates, lead_days):
        return super().forecast(load, covariates, lead_days) * (2 if torch.isnan(load).any() else 1)


class DividesByZero(ClassicNetwork):
    def forecast(self, load, covariates, lead_days):
        last = load[:, 200:].nan_to_num().sum(1)[:, None, None]
        return super().forecast(load, covariates, lead_days) * last / last


@pytest.mark.parametrize("faulty", [FreezesTheBatch, BranchesOnData, DividesByZero])
def test_an_export_that_disagrees_leaves_no_folder(tmp_path, faulty):
    with pytest.raises(BadModel, match="onnx export"):
        write_folder(tmp_path / "model", faulty(SPEC), {}, {})
    assert list(tmp_path.iterdir()) == []


def test_retraining_renews_every_export_and_keeps_the_users_files(tmp_path):
    folder = tmp_path / "model"
    write_folder(folder, ClassicNetwork(SPEC), {}, {}, "torchscript")
    (folder / "notes.txt").write_text("mine")
    before = (folder / "model.pt").read_bytes()
    write_folder(folder, ClassicNetwork(SPEC), {"run": 2}, {})
    assert (folder / "model.pt").read_bytes() != before
    assert load_model(folder, "torchscript").manifest.training == {"run": 2}
    assert (folder / "notes.txt").read_text() == "mine"
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize("files_written", [0, 1, 2])
def test_a_write_that_is_cut_short_leaves_the_previous_model_whole(tmp_path, monkeypatch, files_written):
    folder = tmp_path / "model"
    write_folder(folder, ClassicNetwork(SPEC), {"run": 1}, {})
    syncs = iter(range(files_written))
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(os, "fsync", lambda _: next(syncs))
        write_folder(folder, ClassicNetwork(SPEC), {"run": 2}, {})
    catalog = Catalog(tmp_path)
    assert catalog.names == ["gru", "lstm", "model"]
    assert catalog["model"].manifest.training == {"run": 1}


def test_a_folder_names_no_path_of_the_machine_that_made_it(tmp_path):
    write_folder(tmp_path / "model", ClassicNetwork(SPEC), {}, {}, "torchscript")
    with zipfile.ZipFile(tmp_path / "model/model.pt") as archive:
        contents = [*map(archive.read, archive.namelist()), (tmp_path / "model/model.onnx").read_bytes()]
    assert not any(b"classic.py" in content for content in contents)
