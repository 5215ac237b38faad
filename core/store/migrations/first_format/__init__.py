"""The tables of format 0001. They never change: a change of format is a new migration."""

import sqlalchemy as sa

BIG_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")  # SQLite counts up only an INTEGER
