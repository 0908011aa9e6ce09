#!/bin/sh
# Builds the adapter of this checkout. Run it after each change. CI runs it for the base too.
set -eu
cd "$(dirname "$0")/.."
rm -rf lockcheck/out
mkdir -p lockcheck/out/lib
# With Gradle, copy your jar and its runtimeClasspath to lockcheck/out/lib here.
if [ -f pom.xml ]; then
	mvn --quiet compile dependency:copy-dependencies -DoutputDirectory="$PWD/lockcheck/out/lib"
fi
javac -cp 'target/classes:lockcheck/out/lib/*' -d lockcheck/out lockcheck/*.java
