import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { type CallLimits, clientSettings } from "../store/aws.ts";
import { Table } from "../store/table.ts";

export const tableClient = (limits?: CallLimits) => new DynamoDBClient(clientSettings(limits));

export const awsTable = (name: string, limits?: CallLimits) => new Table(tableClient(limits), name);
