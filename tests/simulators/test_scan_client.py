"""`scan` on a Dask client that the caller owns."""

import pytest
from distributed import Client, LocalCluster

import reptheory as rt

REQUEST = {"photons": 2, "postselect": "fock", "samples": 200}


def test_scan_uses_an_existing_client_and_leaves_it_open():
    options = {"processes": False, "n_workers": 1, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster:
        with Client(cluster, set_as_default=False) as client:
            assert rt.scan(**REQUEST, scheduler=client).data() == rt.scan(**REQUEST).data()
            assert any("run_chunk" in name for name in cluster.scheduler.task_prefixes)
            assert client.submit(abs, -3).result() == 3
        with pytest.raises(rt.InputError, match="is closed"):
            rt.scan(**REQUEST, scheduler=client)


def test_scheduler_of_another_type_is_rejected():
    with pytest.raises(rt.InputError, match="Dask Client or an address"):
        rt.scan(**REQUEST, scheduler=4)
