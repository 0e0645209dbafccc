"""What acts on a world by itself: deployments, dreams, work queues and webhooks."""
