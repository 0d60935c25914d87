"""Run the exports as a user would: each function returns the risks of a table's rows."""

import io
import os
import sqlite3
import subprocess
from contextlib import closing

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import pytest


def onnx_session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def onnx_inputs(session, X):
    def cells(column, is_text):
        if is_text:
            return np.array(["" if pd.isna(c) else str(c) for c in column], dtype=object)
        if column.dtype.kind == "M":
            column = (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(
                days=1
            )
        return pd.to_numeric(column, errors="coerce").to_numpy(dtype=float)

    return {i.name: cells(X[i.name], "string" in i.type)[:, None] for i in session.get_inputs()}


def in_onnx(small, X):
    session = onnx_session(small.to_onnx())
    return pd.DataFrame({"risk": session.run(None, onnx_inputs(session, X))[0]})


def in_duckdb(small, X, table="customers"):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register(table, X)
        return connection.execute(small.to_sql(table, dialect="duckdb")).df()


def in_sqlite(small, X, table="customers"):
    with closing(sqlite3.connect(":memory:")) as connection:
        X.to_sql(table, connection, index=False)
        cursor = connection.execute(small.to_sql(table, dialect="sqlite"))
        return pd.DataFrame(cursor.fetchall(), columns=[c[0] for c in cursor.description])


def in_postgres(small, X):
    if not (server := os.environ.get("HETENS_POSTGRES")):
        pytest.skip("needs psql, and the connection string of a server in HETENS_POSTGRES")

    def declared(name, dtype):
        kind = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp"}.get(
            dtype.kind, "text"
        )
        return '"{}" {}'.format(name.replace('"', '""'), kind + "tz" * hasattr(dtype, "tz"))

    script = f"""SET TIME ZONE 'Asia/Tokyo';
CREATE TEMPORARY TABLE copied (position int, {", ".join(map(declared, X, X.dtypes))});
COPY copied FROM STDIN CSV NULL 'null!';
{X.reset_index(drop=True).to_csv(header=False, na_rep="null!")}\\.
CREATE TEMPORARY VIEW customers AS SELECT * FROM copied ORDER BY position;
{small.to_sql("customers", dialect="postgres")};"""
    command = ["psql", server, "--quiet", "--csv", "--no-psqlrc", "--set", "ON_ERROR_STOP=1"]
    done = subprocess.run(command, input=script, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[:500])
    return pd.read_csv(io.StringIO(done.stdout))


SQL = [in_duckdb, in_sqlite, in_postgres]
ENGINES = [in_onnx, *SQL]
