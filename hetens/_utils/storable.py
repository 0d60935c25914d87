"""Let joblib's cache store a model that holds a lambda or a local class."""

import pickle
from typing import Generic, TypeVar

from joblib import wrap_non_picklable_objects

T = TypeVar("T")


class Storable(Generic[T]):
    """Pickles ``value`` as usual, and with its code where that has no name to be found by."""

    def __init__(self, value: T) -> None:
        self.value = value

    def __reduce__(self) -> tuple[type, tuple[object]]:
        try:
            # A class that is stored by its code comes back as a twin, so that is the last resort.
            pickle.dumps(self.value, protocol=5, buffer_callback=lambda _: None)  # copies no array
        except (pickle.PicklingError, AttributeError):
            return Storable, (wrap_non_picklable_objects(self.value, keep_wrapper=False),)
        return Storable, (self.value,)
