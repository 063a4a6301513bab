"""The loopback Hub refuses what the tests that use it rely on it to refuse."""

from pathlib import Path

import pytest
from huggingface_hub import CommitOperationAdd, HfApi, errors, hf_hub_download, snapshot_download


def test_commits_need_the_owner_and_a_fresh_parent(hub):
    api = HfApi()
    assert api.whoami()["name"] == "alice"
    api.create_repo("lab/store", repo_type="dataset")
    parent = api.dataset_info("lab/store").sha
    files = {"a/text.json": b"{}", "a/binary.sub": b"PK\0\0"}

    def commit(files, **options):
        additions = [CommitOperationAdd(path, data) for path, data in files.items()]
        api.create_commit(
            "lab/store", additions, commit_message="Add", repo_type="dataset", **options
        )

    commit(files, parent_commit=parent)
    assert list(hub.lfs.values()) == [files["a/binary.sub"]]
    for options, status in [({"parent_commit": parent}, 412), ({"token": hub.tokens["bob"]}, 403)]:
        with pytest.raises(errors.HfHubHTTPError) as refused:
            commit({"late.txt": b"late"}, **options)
        assert refused.value.response.status_code == status

    folder = Path(snapshot_download("lab/store", repo_type="dataset"))
    assert {path: (folder / path).read_bytes() for path in files} == files
    with pytest.raises(errors.RemoteEntryNotFoundError):
        hf_hub_download("lab/store", "late.txt", repo_type="dataset")


def test_a_private_repository_is_hidden_from_others(hub):
    HfApi().create_repo("alice/page", repo_type="space", space_sdk="static", private=True)
    HfApi().add_space_variable("alice/page", "KEY", "value")
    assert HfApi().get_space_variables("alice/page")["KEY"].value == "value"
    with pytest.raises(errors.RepositoryNotFoundError):
        HfApi(token=hub.tokens["bob"]).space_info("alice/page")
