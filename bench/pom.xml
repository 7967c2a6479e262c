<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.postern</groupId>
    <artifactId>postern-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>postern-bench</artifactId>
  <description>The benchmarks and the soak test that bin/bench runs.</description>

  <properties>
    <main.class>dev.postern.bench.Bench</main.class>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.postern</groupId>
      <artifactId>postern</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.postern</groupId>
      <artifactId>postern-demo</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.postern</groupId>
      <artifactId>postern-testkit</artifactId>
      <version>${project.version}</version>
    </dependency>
    <!-- The compiler warns without it where pgjdbc's own API is used. -->
    <dependency>
      <groupId>org.checkerframework</groupId>
      <artifactId>checker-qual</artifactId>
      <version>4.5.0</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
