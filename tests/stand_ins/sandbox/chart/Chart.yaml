apiVersion: v2
name: chat
version: 0.1.0
