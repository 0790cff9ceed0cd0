def get_dependencies(target_partition_id):
    return [target_partition_id]
