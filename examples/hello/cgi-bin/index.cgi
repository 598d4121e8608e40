#!/bin/sh
cat <<PAGE
Content-Type: text/html; charset=utf-8
Cache-Control: no-store

<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Hello from Skerry</title>
<body style="font: 1.1rem/1.6 system-ui, sans-serif; max-width: 36rem; margin: 15vh auto; padding: 0 1rem">
<h1>$GREETING</h1>
<p>The pod <strong>$(hostname)</strong> served this page. Reload to reach another.</p>
<p>To roll out a change:</p>
<pre>kubectl set env deployment/hello GREETING=Ahoy</pre>
PAGE
