"""The REST API over corpora, studies, banks and jobs. It calls the same services as the pages."""
