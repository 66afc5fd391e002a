from mutation.mutants import blind
from mutation.seams import new_iterator
from mutation.tampering import is_called_from


@blind(new_iterator)
def fit_loses_first_batch(call):
    """`fit` does not get the first batch"""
    _skip_under(call, "fit")


@blind(new_iterator)
def evaluate_loses_first_batch(call):
    """`evaluate` does not get the first batch"""
    _skip_under(call, "evaluate")


@blind(new_iterator)
def predict_loses_first_batch(call):
    """`predict` does not get the first batch"""
    _skip_under(call, "predict")


def _skip_under(call, method):
    if is_called_from("keras/", method):
        call.iterator.get_next_as_optional()
