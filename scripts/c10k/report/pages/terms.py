"""The method's words, for the end of each report and for the manual's glossary."""
from ..tables import Table

TERMS = Table("Terms", ["term", "meaning"], [
    ["point", "one setting of the load, such as 1,000 connections"],
    ["trial", "one server, freshly started and measured at one point"],
    ["set", "one trial of each server at a point. Each set gives one ratio."],
    ["baseline", "the server that the others are compared with"],
    ["paired turns", "all of a set's servers are up, and take the load in turns of milliseconds"],
    ["unbroken load", "one server at a time, for its whole window"],
    ["open loop", "requests fall due at a fixed rate, whether or not replies come"],
    ["closed loop", "each connection sends again when its reply has come"],
    ["p50, p99", "the latency that half of the requests, or 99 in 100, stay under"],
    ["set aside", "requests near a pause of the machine, which is not the server's doing"],
    ["net p50, net p99", "that percentile without the requests that were set aside"],
    ["stall", "a reply that the server itself made at least 10 ms later than its route's fastest"],
    ["disturbed, *", "other programs or the hypervisor took much of the CPU during a trial"],
    ["interval", "the range in brackets. Such a range holds the true value 95 times in 100."],
    ["tolerance", "the smallest difference that matters: 5 or 10%, and 100% for a p99"],
    ["verdict", "where an interval lies: beyond the tolerance, within it, or across it"],
    ["~", "a rough percentile: fewer than ten requests lie above it"],
    [">", "a lower bound, because some requests got no reply"],
], numbers=False)
