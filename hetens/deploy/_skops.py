"""What skops, and so MLflow, must be told before it stores a model."""


def trusted_types(model: object) -> list[str]:
    """Return the types in a model of your own that skops does not trust by itself.

    MLflow takes them as ``log_model(model, skops_trusted_types=trusted_types(model))``. This needs
    skops, which comes with MLflow.

    Parameters
    ----------
    model : fitted estimator

    Returns
    -------
    list of str
    """
    import skops.io

    return skops.io.get_untrusted_types(data=skops.io.dumps(model))
