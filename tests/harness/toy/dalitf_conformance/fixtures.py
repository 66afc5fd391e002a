import pytest

from dalitf_harness import context


@pytest.fixture
def call():
    return context.current().subject.api.DALIDataset
