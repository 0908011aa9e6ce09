#!/bin/sh
# Builds the adapter of this checkout. Run it after each change. CI runs it for the base too.
set -eu
cd "$(dirname "$0")/.."
rm -rf lockcheck/out/classes lockcheck/out/maven
mkdir -p lockcheck/out/classes lockcheck/out/lib
# With Gradle, copy your jar and its runtimeClasspath to lockcheck/out/lib here. Nothing
# empties that folder, so remove the jars of older versions first.
if [ -f pom.xml ]; then
	mvn --quiet compile dependency:copy-dependencies -DoutputDirectory="$PWD/lockcheck/out/maven"
fi
javac -cp 'target/classes:lockcheck/out/maven/*:lockcheck/out/lib/*' -d lockcheck/out/classes lockcheck/*.java
