apiVersion: v2
name: gpupool
description: gpupool serve, with its metrics, alerts and dashboard. It only reads.
version: 0.1.0
appVersion: "0.1.0"
