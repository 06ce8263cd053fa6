"""Every file that comes in.

``source`` unpacks a file and hands it to one of ``formats``, which gives the ``parts`` that it holds: sheets
of columns, or evenly sampled series. ``timeline`` finds a sheet's times, and ``keys`` its sensors. Then
``records``, ``tables`` and ``weather`` make their results. Each guess goes to ``messages``, and one of
``options`` overrules it.
"""
