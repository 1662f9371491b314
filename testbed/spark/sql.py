"""Runs SQL in Spark or DuckDB until its input ends.

Each line of input is a statement as a JSON string. Each line of output is an
object with "rows", a list of lists of text, or with "error".
"""

import json
import os
import sys


def spark():
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true -Duser.timezone=UTC",
        "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
        "spark.log.level": "OFF",
        "spark.sql.catalogImplementation": "hive",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    return lambda statement: session.sql(statement).collect()


def duckdb():
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    return lambda statement: connection.execute(statement).fetchall()


replies = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)  # the JVM prints to standard output too
run = {"spark": spark, "duckdb": duckdb}[sys.argv[1]]()
for line in sys.stdin:
    try:
        reply = {"rows": [[str(value) for value in row] for row in run(json.loads(line))]}
    except Exception as error:
        reply = {"error": str(error)}
    print(json.dumps(reply), file=replies)
