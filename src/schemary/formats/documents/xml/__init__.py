"""XML documents, XML Schema and WSDL."""
